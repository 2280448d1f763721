// The search reads a leading dash as "without this word", so a flag would never be found.
document.addEventListener("input", ({ target }) => {
  if (target.matches(".md-search__input") && /(^|\s)--/.test(target.value)) {
    target.value = target.value.replace(/(^|\s)--/g, "$1");
  }
});
