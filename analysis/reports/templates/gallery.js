// Only the videos on screen are loaded and played.
const player = new IntersectionObserver(changes => {
  for (const {target, isIntersecting} of changes) isIntersecting ? target.play().catch(() => {}) : target.pause();
});
const watchVideos = root => root.querySelectorAll("video").forEach(video => player.observe(video));
watchVideos(document.getElementById("items"));

// The items of a large run are in scripts, since a page on disk may not fetch.
const loader = new IntersectionObserver(changes => {
  for (const {target} of changes.filter(change => change.isIntersecting)) {
    loader.unobserve(target);
    const script = Object.assign(document.createElement("script"), {src: target.dataset.file});
    script.onerror = () => target.append(`${target.dataset.file} is absent. Copy the whole folder with this page.`);
    target.append(script);
  }
}, {rootMargin: "600px"});
document.querySelectorAll("[data-file]").forEach(article => loader.observe(article));
function showItem(html) {
  const article = document.currentScript.parentElement;
  delete article.dataset.file;
  article.insertAdjacentHTML("beforeend", html);
  watchVideos(article);
  showSystem(article);
}

// The judge's frames are drawn from the clip itself, at the times that were recorded.
document.addEventListener("toggle", async ({target}) => {
  const times = target.dataset.times?.split(" "), shown = target.closest(".answer")?.querySelector("video");
  if (!times) return;
  delete target.dataset.times;
  const strip = target.querySelector(".seen"), video = Object.assign(document.createElement("video"), {preload: "auto"});
  const event = name => new Promise((resolve, reject) => { video[`on${name}`] = resolve; video.onerror = reject; });
  try {
    video.src = shown.src;
    await event("loadeddata");
    const start = video.currentTime;
    for (const time of times) {
      video.currentTime = start + Number(time) + 0.002;  // the times are rounded
      await event("seeked");
      const canvas = Object.assign(document.createElement("canvas"), {width: 264, height: 264 * video.videoHeight / video.videoWidth});
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      strip.appendChild(document.createElement("figure")).append(canvas, `${Number(time).toFixed(2)} s`);
    }
  } catch {
    strip.append(`This browser cannot show them. They were at ${times.join(", ")} s.`);
  }
}, true);

const tools = document.getElementById("tools").elements, list = document.getElementById("items");
const items = [...list.children].map(article => {
  const facts = JSON.parse(article.dataset.facts);
  return {article, ...facts, text: `${facts.id} ${article.firstElementChild.textContent}`.toLowerCase()};
});
for (const label of new Set(items.flatMap(item => item.labels).sort())) tools.label.add(new Option(label));

function showSystem(root) {
  root.querySelectorAll(".answer").forEach(answer => { answer.hidden = !!tools.system.value && answer.dataset.system !== tools.system.value; });
}

function arrange() {
  const scores = item => Object.entries(item.scores).filter(([name]) => [name, ""].includes(tools.system.value)).map(([, score]) => score);
  const mean = item => scores(item).reduce((sum, score) => sum + score, 0) / scores(item).length;
  const key = {
    file: () => 0,
    lowest: mean,
    highest: item => -mean(item),
    spread: item => Math.min(...Object.values(item.scores)) - Math.max(...Object.values(item.scores)),
  }[tools.order.value];
  const words = tools.words.value.toLowerCase().split(/\s+/);
  for (const item of items) {
    item.key = Number.isFinite(key(item)) ? key(item) : Number.MAX_VALUE;
    item.article.hidden = !words.every(word => item.text.includes(word))
      || (!!tools.label.value && !item.labels.includes(tools.label.value))
      || (tools.amiss.checked && !item.amiss.some(name => [name, ""].includes(tools.system.value)));
  }
  const sorted = items.toSorted((a, b) => a.key - b.key).map(item => item.article), present = [...list.children];
  if (sorted.some((article, place) => article !== present[place])) sorted.forEach(article => list.append(article));
  showSystem(list);
  tools.count.value = `${items.filter(item => !item.article.hidden).length} of ${items.length} items`;
}
document.getElementById("tools").addEventListener("input", arrange);
arrange();
