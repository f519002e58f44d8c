// The last step: what is proven, the goal, and the export.

import {change} from "./changes.js";
import {askUser} from "./dialogs.js";
import {byId, element, nameOf, number, onPress, percent, setText} from "./dom.js";
import {drawExport} from "./export.js";
import {goalPercent} from "./frame.js";
import {driedUp} from "./hints.js";
import {goTo, register} from "./router.js";
import {request} from "./server.js";
import {complain, store, update} from "./store.js";

const form = byId("goal-form"), {share, find} = form.elements;
let fetched = null, drawn = null;

async function fetchCertificate(version) {
  fetched = version;
  const answer = version ? await request("certificate").catch(complain) : {certificate: null};
  if (answer && fetched === version) update({certificate: answer.certificate});
}

function texts({goal, audit}) {
  const cautions = store.certificate?.summary.slice(1) ?? [];
  if (goal.stage === "proven") return ["Done: the goal is proven", goal.text, ...cautions];
  if (goal.stage === "auditing") return ["An audit is under way", `${number(goal.n_remaining)} answers are missing.`];
  if (!audit) return ["Not proven yet", goal.text, driedUp(goal)].filter(Boolean);
  const accuracy = `Of ${number(audit.n_evaluated)} random guesses, ${number(audit.n_correct)} were right. So the ` +
    `model's accuracy is ${audit.interval.map(one => percent(one, 1)).join(" to ")}, with 95% confidence.`;
  return [audit.certified ? "The audit has certified some labels" : "Nothing is certified", ...audit.verdict, accuracy];
}

function drawCounts({audit}) {
  const counts = Object.entries(audit?.counts ?? {}).map(([name, one]) => [name, {count_interval: one.interval}]);
  const classes = store.certificate ? Object.entries(store.certificate.classes) : counts;
  const span = (interval, format) => [...new Set(interval?.map(format))].join(" to ");
  const rows = classes.map(([name, one]) => {
    const cells = [
      one.n_by_people?.toLocaleString("en"),
      one.n_by_model?.toLocaleString("en"),
      span(one.count_interval, number),
      span(one.precision_interval, (one, end) => percent((end ? Math.ceil : Math.floor)(100 * one) / 100)),
    ];
    const head = element("th", {scope: "row"}, nameOf(name));
    return element("tr", {}, head, ...cells.map(cell => element("td", {}, cell || "–")));
  });
  byId("counts").hidden = !rows.length;
  byId("counts").tBodies[0].replaceChildren(...rows);
}

function draw(server) {
  const {goal, audit} = server, isCertified = goal.stage === "proven" || Boolean(audit?.certified);
  const given = server.classes.map(one => [one.name, one.n_given]);
  const version = isCertified && server.has_model && JSON.stringify([goal.text, audit?.verdict, given]);
  if (version !== fetched) fetchCertificate(version);
  const [title, ...lines] = texts(server), content = JSON.stringify([title, lines, store.certificate]);
  if (content !== drawn) {
    drawn = content;
    setText(byId("verdict-title"), title);
    byId("verdict-text").replaceChildren(...lines.map(line => element("p", {}, line)));
    drawCounts(server);
  }
  byId("certificate").classList.toggle("certified", isCertified);
  byId("go-on").hidden = !["asking", "auditing"].includes(goal.stage);
  byId("leave-audit").hidden = !["auditing", "audited"].includes(goal.stage);
  byId("review-rest").hidden = goal.stage !== "audited" || !audit?.certified || !audit.n_uncertified;
  setText(byId("review-rest"), `Review the ${number(audit?.n_uncertified ?? 0)} that are not certified`);
  form.hidden = goal.stage === "auditing";
  share.defaultValue = goalPercent(goal);
  find.defaultValue = goal.find ?? "";
  drawMeasure();
  drawExport(server, isCertified);
}

const drawMeasure = () => setText(byId("measure"), find.value.trim() ? "found" : "right");

async function leaveAudit() {
  const text = [
    "If the audit's certificate is the shortest way to the goal, it is used. Otherwise the audit ends, and the " +
      "model learns from its answers. Undo brings it back.",
  ];
  const isSure = await askUser({title: "Go on to prove the whole pile?", text, yes: "Go on"});
  if (isSure && await change("go_on")) goTo("answer");
}

register("export", {id: "finish", step: "export", keys: {}, draw});
onPress(byId("go-on"), () => goTo("answer"));
onPress(byId("leave-audit"), leaveAudit);
onPress(byId("review-rest"), () => goTo("review", {kind: "uncertified"}));
find.addEventListener("input", drawMeasure);
form.addEventListener("submit", event => {
  event.preventDefault();
  change("set_goal", {share: share.valueAsNumber / 100, find: find.value.trim()});
});
