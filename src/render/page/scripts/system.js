// The system section: what the resident set is made of, and how near the limit was.

function systemSection() {
  const facts = profile.system.map(([name, text]) => [el("dt", sentence(name).slice(0, -1)), el("dd", text)]);
  const cards = [profile.resident && residentCard(), facts.length > 0 && card("Limits, swap and faults", null, el("dl.facts", facts))];
  return cards.some(Boolean) && el(".pair", cards);
}

function residentCard() {
  const parts = profile.resident.filter(([size]) => size != null);
  const whole = parts.reduce((sum, [size]) => sum + size, 0);
  const line = ([size, name], at) => el("li", el("span", name), el("b", bytes(size)), meter(size, whole, at ? "plain" : "accent"));
  return card(`Resident ${profile.moment}: ${bytes(whole)}`, null, el("ul.parts", parts.map(line)));
}
