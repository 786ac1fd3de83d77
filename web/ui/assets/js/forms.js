// Asks before a form that says so is sent, and puts back what was typed in one that was refused.
(() => {
  document.addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  const refused = document.querySelector("[data-typed]");
  if (!refused) return;
  const { action, values } = JSON.parse(refused.dataset.typed);
  let forms = [...document.querySelectorAll("form[method=post]")].filter((form) => form.getAttribute("action") === action);
  if (forms.length > 1) forms = forms.filter((form) => [...form.querySelectorAll("input:not([type=hidden])")].some(({ name }) => name in values));
  if (forms.length !== 1) return;
  for (const control of forms[0].querySelectorAll("input, select, textarea")) {
    const typed = values[control.name] ?? [];
    // A list of fields gets the project's own only once it is opened.
    if (control.options && typed.length && ![...control.options].some(({ value }) => value === typed[0])) control.append(new Option(typed[0], typed[0]));
    if (["checkbox", "radio"].includes(control.type)) control.checked = typed.includes(control.value);
    else if (!["hidden", "password", "file"].includes(control.type) && typed.length) control.value = typed.shift();
  }
  for (let folded = forms[0].closest("details"); folded; folded = folded.parentElement.closest("details")) folded.open = true;
})();
