// When the menu of saved views opens, its link gives way to the list on the linked page.
document.addEventListener("toggle", async (event) => {
  const link = event.target.open && event.target.querySelector("a[data-saved-views]");
  if (!link) return;
  const response = await fetch(link.href);
  const list = new DOMParser().parseFromString(await response.text(), "text/html").querySelector(".saved-views");
  if (list) link.replaceWith(list);
}, true);
