// The URL fragment is the only state of the episode lists: controls write it, and `applyFragment`
// updates the page from it. Without this script, every episode and comparison is listed.
const PAGE_SIZE = 15;
const UNSEARCHED = ".prompt, .metrics, h4, .turn > b, .turn summary";

function readFragment() {
  const fragment = location.hash.slice(1);
  return new URLSearchParams(fragment.includes("=") || !fragment ? fragment : { at: fragment });
}

function updateFragment(modifyFields, addsHistoryEntry) {
  const fields = readFragment();
  modifyFields(fields);
  history[addsHistoryEntry ? "pushState" : "replaceState"](null, "", `#${fields}`);
}

// Returns a pattern for each word or quoted phrase. It matches at the start of a word, and a number
// matches whole, so that "d 4" in quotes finds neither "and 4" nor "d 40".
function parseQuery(query) {
  const terms = [...query.matchAll(/"([^"]*)"?|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim());
  return terms.filter(Boolean).map((term) => {
    const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    const boundary = /^[\p{L}\p{N}]/u.test(term) ? "(?<![\\p{L}\\p{N}])" : "";
    return new RegExp(`${boundary}${literal}(?!(?<=\\p{N})\\p{N})`, "iu");
  });
}

function extractSearchText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  return node.matches(UNSEARCHED) ? "" : [...node.childNodes].map(extractSearchText).join(" ");
}

// Returns a function that applies the fragment to the list, and reports whether its filters exist.
function initEpisodeList(list) {
  const { game } = list.dataset;
  const form = list.querySelector("form");
  const filters = [...form.querySelectorAll("select")];
  const showMoreButton = list.querySelector(".show-more");
  const episodes = [...list.querySelectorAll(".episode")];
  const searchTexts = new Map();
  let matches = [];
  let limit = PAGE_SIZE;

  function isMatch(episode, patterns) {
    const values = JSON.parse(episode.dataset.filterValues);
    if (filters.some(({ name, value }) => value && !values[name].includes(value))) return false;
    if (patterns.length && !searchTexts.has(episode)) searchTexts.set(episode, extractSearchText(episode));
    return patterns.every((pattern) => pattern.test(searchTexts.get(episode)));
  }

  function renderMatches() {
    const visible = new Set(matches.slice(0, limit));
    for (const episode of episodes) episode.hidden = !visible.has(episode);
    form.querySelector("output").textContent = `${visible.size} of ${matches.length} shown`;
    showMoreButton.hidden = matches.length <= limit;
  }

  function applyToList() {
    const fields = readFragment();
    for (const control of [...filters, form.elements.query]) {
      const value = fields.get(`${game}.${control.name}`) ?? "";
      if (control.value !== value) control.value = value;
    }
    const unknownFilters = filters.filter((filter) => filter.selectedIndex < 0);
    for (const filter of unknownFilters) filter.value = "";
    const patterns = parseQuery(form.elements.query.value);
    for (const episode of episodes) episode.open = fields.getAll("open").includes(episode.id);
    matches = episodes.filter((episode) => isMatch(episode, patterns));
    limit = Math.max(PAGE_SIZE, matches.findLastIndex((episode) => episode.open) + 1);
    renderMatches();
    return unknownFilters.length === 0;
  }

  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    updateFragment((fields) => {
      fields.set(`${game}.${target.name}`, target.value);
      if (!target.value) fields.delete(`${game}.${target.name}`);
      fields.set("at", list.id);
    }, target.name !== "query");
    applyToList();
  };
  showMoreButton.onclick = () => {
    const firstNew = matches[limit];
    limit *= 3;
    renderMatches();
    firstNew.querySelector("summary").focus();
  };
  for (const episode of episodes) {
    episode.ontoggle = () => {
      if (readFragment().getAll("open").includes(episode.id) === episode.open) return;
      updateFragment((fields) => {
        const otherIds = fields.getAll("open").filter((id) => id !== episode.id);
        fields.delete("open");
        for (const id of episode.open ? [...otherIds, episode.id] : otherIds) fields.append("open", id);
        fields.set("at", episode.open ? episode.id : list.id);
      });
    };
  }
  return applyToList;
}

function initComparison(comparison) {
  const form = comparison.querySelector("form");
  form.hidden = false;
  form.oninput = () => {
    const [first, second] = [...form.elements].map((select) => select.selectedIndex).sort((a, b) => a - b);
    const pair = first === second ? "same" : `${first} ${second}`;
    for (const text of comparison.querySelectorAll("[data-pair]")) text.hidden = text.dataset.pair !== pair;
  };
  form.oninput();
}

function initDownload(button) {
  button.hidden = false;
  button.onclick = () => {
    const svg = button.closest(".chart").querySelector("svg");
    const link = document.createElement("a");
    link.href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
    link.download = `${svg.getAttribute("aria-label").replace(/[^\p{L}\p{N}]+/gu, "-")}.svg`;
    link.click();
  };
}

const listUpdaters = [...document.querySelectorAll(".episode-list")].map(initEpisodeList);
document.querySelectorAll(".comparison").forEach(initComparison);
document.querySelectorAll(".download").forEach(initDownload);

function applyFragment() {
  const fields = readFragment();
  const hasFilters = listUpdaters.map((applyToList) => applyToList()).every(Boolean);
  const staleIds = fields.getAll("open").filter((id) => !document.getElementById(id));
  const notice = document.getElementById("stale-link");
  notice.hidden = hasFilters && staleIds.length === 0;
  const target = notice.hidden ? document.getElementById(fields.get("at")) : notice;
  target?.scrollIntoView();
  (target?.matches("details") ? target.querySelector("summary") : target)?.focus({ preventScroll: true });
  if (!notice.hidden) updateFragment(removeStaleFields);
}

function removeStaleFields(fields) {
  const isValid = ([name, value]) =>
    name === "open" || name === "at"
      ? document.getElementById(value)
      : [...document.querySelectorAll(".episode-list form > [name]")].some(
          (control) => name === `${control.closest(".episode-list").dataset.game}.${control.name}` && value === control.value,
        );
  const validFields = [...fields].filter(isValid);
  for (const name of new Set(fields.keys())) fields.delete(name);
  for (const [name, value] of validFields) fields.append(name, value);
}

// A link scrolls, and may replace one list's filters. All other state stays in the fragment.
function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const fragment = link.getAttribute("href").slice(1);
  const linkFields = new URLSearchParams(fragment.includes("=") ? fragment : { at: fragment });
  const game = document.getElementById(linkFields.get("at")).dataset.game;
  updateFragment((fields) => {
    for (const name of [...fields.keys()]) if (game && name.startsWith(`${game}.`)) fields.delete(name);
    for (const [name, value] of linkFields) fields.set(name, value);
  }, true);
  applyFragment();
}

addEventListener("hashchange", applyFragment);
addEventListener("pageshow", applyFragment);
addEventListener("click", followLink);
