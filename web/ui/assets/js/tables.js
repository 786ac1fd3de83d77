// Marks the tables that are too wide for a phone, and gives their cells their columns' names.
(() => {
  const fit = () => {
    for (const table of document.querySelectorAll(".table-scroll > .table:not(.stacked)")) {
      if (innerWidth > 640 || table.offsetWidth <= table.parentElement.clientWidth) continue;
      const heads = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
      for (const row of table.querySelectorAll("tbody tr, tfoot tr")) {
        let column = 0;
        for (const cell of row.cells) {
          // A fold's summary names it already.
          if (column > 0 && heads[column] && !cell.querySelector("summary")) cell.dataset.label = heads[column];
          column += cell.colSpan;
        }
      }
      table.classList.add("stacked");
    }
  };
  fit();
  addEventListener("resize", fit);
})();
