// Light or dark: the system's choice, until the button is pressed.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = new Choice(systemIsDark.matches);
systemIsDark.addEventListener("change", (event) => isDark.set(event.matches));

const themeButton = document.getElementById("theme");
themeButton.addEventListener("click", () => isDark.set(!isDark.value));
isDark.watch((dark) => {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  themeButton.textContent = dark ? "Light" : "Dark";
  themeButton.setAttribute("aria-label", `Change to the ${dark ? "light" : "dark"} theme`);
});

/** A colour of theme.css as `#rrggbb`, for canvases. */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
