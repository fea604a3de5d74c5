// A table that sorts, filters, shows more rows on request and opens a row's details.

const MORE_ROWS = 100;

/**
 * A column has a `title`, a `value(row)` to sort and filter by, and may have a `cell(row)`, a `hint`
 * and a `kind` (`number` unless given). One that is `optional` is left out if no row has a value.
 */
class Table {
  filter = new Choice("");
  element = el(".table");
  #rows = [];
  #open = new Set();

  constructor({ label, columns, sortBy, details, firstRows = 10, nothing }) {
    Object.assign(this, { label, allColumns: columns, details, firstRows, nothing });
    this.sorted = columns.find((column) => column.title === sortBy);
    this.descending = true;
    this.filter.watch(() => this.show(this.#rows));
  }

  show(rows, nothing = this.nothing) {
    Object.assign(this, { limit: this.firstRows, nothing });
    this.#rows = rows;
    this.columns = this.allColumns.filter((it) => !it.optional || rows.some((row) => it.value(row) != null));
    if (!rows.length) {
      fill(this.element, empty(nothing));
      return this;
    }
    this.heads = this.columns.map((column) => this.#head(column));
    this.body = el("tbody");
    this.foot = el(".table-foot");
    const table = el("table", { "aria-label": this.label }, el("thead", el("tr", this.heads)), this.body);
    fill(this.element, el(".scroll", table), this.foot);
    this.#draw();
    return this;
  }

  #head(column) {
    const sort = () => {
      this.descending = column === this.sorted ? !this.descending : !column.kind;
      this.sorted = column;
      this.#draw();
    };
    const content = column.value ? button(column.title, sort, { title: column.hint }) : column.title;
    return el(`th.${column.kind ?? "number"}`, { scope: "col" }, content);
  }

  /** The rows that pass the filter, in order. Absent values go last either way. */
  #chosen() {
    const wanted = this.filter.value.trim().toLowerCase();
    const texts = this.columns.filter((column) => column.kind && column.value);
    const matches = (row) => texts.some((column) => column.value(row)?.toLowerCase().includes(wanted));
    const rows = wanted ? this.#rows.filter(matches) : this.#rows;
    if (!this.sorted) return rows;
    const sign = this.descending ? -1 : 1;
    const order = ([a], [b]) => (a == null) - (b == null) || sign * (a < b ? -1 : a > b ? 1 : 0);
    return rows.map((row) => [this.sorted.value(row), row]).sort(order).map(([, row]) => row);
  }

  #draw() {
    this.columns.forEach((column, at) => {
      this.heads[at].ariaSort = column !== this.sorted ? null : this.descending ? "descending" : "ascending";
    });
    const rows = this.#chosen();
    const shown = rows.slice(0, this.limit);
    fill(this.body, shown.map((row) => this.#row(row)));
    const more = () => {
      this.limit += MORE_ROWS;
      this.#draw();
      const firstNew = this.body.querySelectorAll("tr.row")[shown.length];
      firstNew.tabIndex = -1;
      firstNew.focus();
    };
    const hidden = rows.length - shown.length;
    fill(
      this.foot,
      !rows.length && "No row matches the filter.",
      hidden > 0 && [`${count(shown.length)} of ${count(rows.length)}`, button(`Show ${Math.min(hidden, MORE_ROWS)} more`, more)],
    );
  }

  #row(row) {
    const cells = this.columns.map(({ kind = "number", cell, value }) => {
      const content = (cell ?? value)(row) ?? absent();
      return el(`td.${kind}`, kind === "text" ? el("div", content) : kind === "number" ? [content].flat().map(errorApart) : content);
    });
    const line = el("tr.row", cells);
    if (!this.details) return line;
    const holder = el("td", { colspan: cells.length });
    const details = el("tr.details", holder);
    const opener = el("button.opener", { type: "button" }, [...cells[0].childNodes]);
    const sync = () => {
      details.hidden = !this.#open.has(row);
      opener.ariaExpanded = String(!details.hidden);
      if (!details.hidden && !holder.firstChild) holder.append(this.details(row));
    };
    opener.addEventListener("click", () => {
      if (!this.#open.delete(row)) this.#open.add(row);
      sync();
    });
    fill(cells[0], opener);
    sync();
    return [line, details];
  }
}

/** The error of an estimate is set apart, so that a narrow column can put it below the figure. */
function errorApart(part) {
  const [figure, error] = typeof part === "string" ? part.split(" ±") : [];
  return error ? [`${figure} `, el("span.error", `±${error}`)] : part;
}

/** A column of one numeric field. */
const numberColumn = (title, value, unit, more) => ({
  title,
  value,
  cell: (row) => (value(row) == null ? null : unit(value(row))),
  ...more,
});

const textColumn = (title, value, more) => ({ title, value, kind: "text", ...more });

const siteColumn = (symbolOf, title = "Site") => ({
  title,
  kind: "name",
  value: (row) => symbolOf(row) && symbolText(symbolOf(row)),
  cell: (row) => symbolOf(row) && symbolName(symbolOf(row)),
});

/** A card with a table, and a filter if the table is long. */
function tableCard(title, options, rows, ...notes) {
  const table = new Table({ label: title, ...options }).show(rows);
  const filter = rows.length > table.firstRows && searchBox("Filter", table.filter);
  return card(title, filter, table.element, notes);
}
