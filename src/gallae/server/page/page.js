const korean = navigator.language.startsWith("ko");
const say = (en, ko) => (korean ? ko : en);
const byId = (id) => document.getElementById(id);
const signed = (share) => (share < 0 ? "−" : "+") + Math.abs(share).toFixed(2);
const side = (share) => (share < 0 ? "against" : "for");
const SHOWN = 6;
let latest = 0;

// Texts and labels enter the page only as text nodes.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const token = byId("token").value.trim();
  if (token) headers.Authorization = `Bearer ${token.replace(/[^!-~]/g, " ")}`;
  const method = body ? "POST" : "GET";
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error(say("The server can't be reached.", "서버에 연결할 수 없습니다."));
  });
  if (response.status === 401) {
    byId("lock").hidden = false;
    byId("token").focus();
    throw new Error(say("Enter this server's token.", "이 서버의 토큰을 입력하세요."));
  }
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function describeModel() {
  const { labels, model } = await ask("model");
  const count = say(`${labels.length} labels`, `분류 ${labels.length}개`);
  byId("about").textContent = `${count} · ${say("model", "모델")} ${model}`;
}

function passage(text, parts) {
  // Offsets count code points, and JavaScript's strings don't.
  const letters = Array.from(text);
  const words = parts.filter((part) => part.source === "word");
  const most = words.reduce((top, word) => Math.max(top, Math.abs(word.share)), 1e-9);
  const made = element("p", "passage");
  let position = 0;
  for (const { start, end, share } of words) {
    const mark = element("mark", side(share), letters.slice(start, end).join(""));
    mark.title = signed(share);
    mark.style.setProperty("--strength", (0.5 * Math.abs(share)) / most);
    made.append(letters.slice(position, start).join(""), mark);
    position = end;
  }
  made.append(letters.slice(position).join(""));
  return made;
}

function shares({ parts, neighbors }) {
  const whole = { encoder: say("(meaning of the whole text)", "(글 전체의 의미)") };
  const rows = neighbors.length
    ? neighbors.map((near) => [`${near.label}: ${near.text}`, near.vote])
    : parts.map((p) => [p.source === "word" ? p.text : whole[p.source] ?? `(${p.source})`, p.share]);
  rows.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const made = element("div", "shares");
  for (const [name, share] of rows.filter((row) => row[1]).slice(0, SHOWN)) {
    const bar = element("i", side(share));
    bar.style.width = `${100 * Math.abs(share / rows[0][1])}%`;
    made.append(element("span", "", name), bar, element("span", "quiet", signed(share)));
  }
  return made;
}

function show(text, { predicted, confidence, needs_review, explanation }) {
  byId("label").textContent = [predicted].flat().join(", ") || say("(no label)", "(분류 없음)");
  byId("confidence").textContent = byId("gauge").style.width = `${(100 * confidence).toFixed(1)}%`;
  byId("review").hidden = !needs_review;
  const blocks = [explanation].flat().flatMap((each) => [
    element("h3", "", say(`Evidence for ${each.label}`, `근거: ${each.label}`)),
    passage(text, each.parts),
    shares(each),
  ]);
  byId("evidence").replaceChildren(...blocks);
}

async function classify(event) {
  event.preventDefault();
  const [turn, text] = [++latest, byId("text").value];
  let problem = "";
  try {
    const [answer] = await Promise.all([ask("explain", { texts: [text] }), describeModel()]);
    if (turn === latest) show(text, answer.predictions[0]);
  } catch (error) {
    problem = error.message || say("The request failed.", "요청에 실패했습니다.");
  }
  if (turn !== latest) return;
  byId("error").textContent = problem;
  byId("error").hidden = !problem;
  byId("result").hidden = Boolean(problem);
}

if (korean) {
  document.documentElement.lang = "ko";
  for (const each of document.querySelectorAll("[data-ko]")) each.textContent = each.dataset.ko;
}
byId("form").addEventListener("submit", classify);
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) classify(event);
});
// A refusal here only reveals the field for the token.
describeModel().catch(() => {});
