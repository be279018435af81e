// Light or dark: the system's choice, until the user makes one.

import { byId } from "./dom.js";

const KEY = "workings-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  const other = theme === "dark" ? "Light" : "Dark";
  byId("theme").textContent = other;
  byId("theme").onclick = () => {
    localStorage.setItem(KEY, other.toLowerCase());
    apply();
  };
}

system.onchange = apply;
apply();
