// One prompt's clips along each series. Only that prompt's are in the page, and only those on screen play.
{
  const MOST_CLIPS = 6;  // of a series, until all are asked for
  const {rows, prompts, answers} = JSON.parse(document.getElementById("step-data").textContent);
  const tools = document.getElementById("step-tools").elements, stage = document.getElementById("step-clips");
  const asked = new Set();
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const onScreen = new IntersectionObserver(changes => {
    for (const {target, isIntersecting} of changes) isIntersecting ? target.play().catch(() => {}) : target.pause();
  });

  // The answers of a large run are in scripts, since a page on disk may not fetch.
  window.addStepAnswers = more => {
    Object.assign(answers, more);
    if (tools.prompt.value in more) show();
  };
  const load = file => {
    if (asked.has(file)) return;
    asked.add(file);
    const onerror = () => {
      asked.delete(file);
      stage.append(make("p", {className: "warn"}, `${file} is absent. Copy the whole folder with this page.`));
    };
    document.head.append(make("script", {src: file, onerror}));
  };

  const picture = answer => {
    if (!answer?.video) return make("div", {className: "absent warn"}, answer?.text || "No video");
    if (answer.video.endsWith(".gif")) return make("img", {src: answer.video, alt: "The clip", loading: "lazy"});
    const video = make("video", {src: answer.video, preload: "none", muted: true, loop: true, playsInline: true, controls: true});
    video.style.aspectRatio = answer.shape;
    onScreen.observe(video);
    return video;
  };
  const figure = ({label, system}, answer, question) => {
    const caption = make("figcaption", {}, make("b", {title: system}, label), " ");
    if (answer?.score) caption.append(make("span", {className: "grade"}, answer.score));
    if (!answer || answer.amiss) caption.append(make("p", {className: "warn"}, answer?.amiss ?? "Not run"));
    const verdicts = Object.entries(answer?.verdicts ?? {}).map(([criterion, [grades, reasons]]) =>
      make("p", {className: "text"}, make("span", {className: "grade"}, grades), ` ${question[criterion]} `, make("span", {className: "soft"}, reasons)));
    if (verdicts.length) caption.append(make("details", {}, make("summary", {}, "Verdicts"), ...verdicts));
    return make("figure", {}, picture(answer), caption);
  };
  const spaced = systems => tools.every.checked || systems.length <= MOST_CLIPS ? systems
    : Array.from({length: MOST_CLIPS}, (_, place) => systems[Math.round(place * (systems.length - 1) / (MOST_CLIPS - 1))]);

  const show = () => {
    onScreen.disconnect();
    for (const video of stage.querySelectorAll("video")) {  // a browser has only so many players
      video.removeAttribute("src");
      video.load();
    }
    const prompt = prompts[tools.prompt.value], found = answers[tools.prompt.value];
    if (!prompt) return stage.replaceChildren("No prompt matches.");
    stage.replaceChildren(make("p", {className: "text"}, prompt.text));
    if (!found) return load(prompt.file);
    const attempts = Math.max(1, ...Object.values(found.systems).map(own => own.length));
    const attempt = Math.min(Number(tools.attempt.value), attempts - 1);
    tools.attempt.replaceChildren(...Array.from({length: attempts}, (_, each) => new Option(`Attempt ${each}`, each, false, each === attempt)));
    tools.attempt.hidden = attempts === 1;
    for (const row of rows.filter(row => row.systems.some(({system}) => system in found.systems))) {
      const figures = (row.is_series ? spaced(row.systems) : row.systems).map(each => figure(each, found.systems[each.system]?.[attempt], found.questions));
      stage.append(make("h4", {}, row.label), make("div", {className: "strip"}, ...figures));
    }
  };
  const search = () => {
    const words = tools.words.value.toLowerCase().split(/\s+/), chosen = tools.prompt.value;
    const options = prompts.map(({id, text}, place) => [`${id}: ${text}`, String(place)])
      .filter(([text]) => words.every(word => text.toLowerCase().includes(word)))
      .map(([text, place]) => new Option(text.slice(0, 120), place, false, place === chosen));
    tools.prompt.replaceChildren(...options);
    if (tools.prompt.value !== chosen) show();
  };

  tools.every.parentElement.hidden = rows.every(row => !row.is_series || row.systems.length <= MOST_CLIPS);
  tools.words.addEventListener("input", search);
  for (const tool of [tools.prompt, tools.attempt, tools.every]) tool.addEventListener("change", show);
  search();
}
