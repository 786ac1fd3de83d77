// Tooltips for the server's charts, by pointer and by arrow keys.
(() => {
  const element = (tag, className, text = "") =>
    Object.assign(document.createElement(tag), { className, textContent: text });

  for (const plot of document.querySelectorAll(".chart-plot[data-tips]")) {
    const tips = JSON.parse(plot.dataset.tips);
    const cursor = plot.querySelector(".chart-cursor");
    const tip = plot.querySelector(".chart-tip");
    const last = tips.length - 1;
    let shown = -1;

    const hide = () => {
      shown = -1;
      cursor.hidden = true;
      tip.replaceChildren();
      tip.style.left = "0";
    };
    const show = (index) => {
      index = Math.max(0, Math.min(last, index));
      if (index === shown) return;
      shown = index;
      const { x, title, rows } = tips[index];
      cursor.hidden = false;
      cursor.style.left = `${x}%`;
      cursor.replaceChildren();
      tip.replaceChildren(element("strong", "", title));
      for (const row of rows) {
        const line = element("div", row.class);
        line.append(element("span", "chart-key muted truncate", row.label), element("strong", "", row.value));
        tip.append(line);
        if (row.y === null) continue;
        const marker = element("span", `chart-marker ${row.class}`);
        marker.style.top = `${row.y}%`;
        cursor.prepend(marker);
      }
      const above = rows[0].y === null || rows[0].y > 50;
      tip.style.top = above ? "0" : `${Math.max(0, plot.clientHeight - tip.offsetHeight - 12)}px`;
      const at = (plot.clientWidth * x) / 100;
      const left = x > 50 ? at - tip.offsetWidth - 14 : at + 14;
      tip.style.left = `${Math.max(0, Math.min(left, plot.clientWidth - tip.offsetWidth))}px`;
    };
    const follow = ({ clientX }) => {
      const box = plot.getBoundingClientRect();
      show(Math.round(((clientX - box.left) / box.width) * last));
    };

    plot.addEventListener("pointermove", follow);
    plot.addEventListener("pointerdown", follow);
    plot.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && hide());
    plot.addEventListener("focus", () => shown < 0 && show(last));
    plot.addEventListener("blur", hide);
    addEventListener("resize", hide);
    plot.addEventListener("keydown", (event) => {
      if (event.key === "Escape") hide();
      const next = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: last }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      show(next);
    });
  }
})();
