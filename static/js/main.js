// What every page does. Each module is driven by `data-` attributes, so none needs inline script.
import "./controls.js";
import "./keys.js";
import "./live.js";
import "./palette.js";
import "./panes.js";
import "./requests.js";
import "./scrolling.js";
import "./times.js";
