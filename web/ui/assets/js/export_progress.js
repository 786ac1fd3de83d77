// Keeps the element with data-progress up to date from that address, until the server's copy no longer has the attribute.
(() => {
  const refresh = async (region) => {
    const focused = region.contains(document.activeElement) ? document.activeElement.getAttribute("href") : undefined;
    // Replacing a focused button or table would lose the reader's place; a link can be found again.
    if (document.hidden || focused === null) return;
    const response = await fetch(region.dataset.progress);
    if (response.status >= 500) return;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
    if (!fresh) return location.assign(region.dataset.progress);
    const scrolled = region.querySelector(".table-scroll")?.scrollLeft;
    region.replaceWith(fresh);
    fresh.querySelector(".table-scroll")?.scrollTo(scrolled, 0);
    if (focused) fresh.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus();
  };
  const watch = () => {
    const region = document.querySelector("[data-progress]");
    if (region) setTimeout(() => refresh(region).then(watch, watch), 2000);
  };
  watch();
})();
