// What must not be missed: troubles, downloads and changes to the data. A notice covers nothing, and takes no key.

import {change} from "./changes.js";
import {byId, element, keepChildren, onPress, setText} from "./dom.js";
import {focusScreen} from "./router.js";
import {request} from "./server.js";
import {complain, store, subscribe, update} from "./store.js";

const GONE = "The server is gone, so nothing more can be saved. All that was shown as saved is safe. " +
  "Run selftaught label again, and open the address that it prints.";

export const answerAbout = (network, granted) => request("consent", {network: network.name, granted}).catch(complain);

function troubles(server) {
  if (server.failure || store.isGone) return [{key: "gone", text: server.failure ?? GONE}];
  const file = `Your labels are saved in the run, but a file of them needs mending: ${server.trouble}`;
  const model = `Your labels are saved, but the model is stuck: ${server.model_trouble}`;
  return [
    store.complaint && {key: "complaint", text: store.complaint, buttons: {Dismiss: () => update({complaint: ""})}},
    server.trouble && {key: "file", text: file},
    server.model_trouble && !server.trouble && {key: "model", text: model},
  ].filter(Boolean);
}

function download(network) {
  const {name, megabytes, stage, fetched, error} = network, key = `${stage} ${name}`;
  const yes = () => answerAbout(network, true), no = () => answerAbout(network, false);
  if (stage === "failed") return {key, text: error, isAlarm: true, buttons: {"Try again": yes, "Go on without": no}};
  if (stage !== "asked") {
    const text = `Downloading ${name}: ${Math.min(Math.round(fetched), megabytes)} of ${megabytes} MB`;
    if (stage === "fetching") return {key, text, share: fetched / megabytes, buttons: {"Do not wait for it": no}};
    return {key, text: `${text}. It is used once it has come.`, share: fetched / megabytes};
  }
  const text = `Results may be far better with the pretrained network ${name} (${megabytes} MB). It is fetched once, ` +
    "from huggingface.co, and none of your data is sent. If you do without, Classes offers it again.";
  return {key, text, buttons: {Download: yes, "Do without": no}};
}

function dataNews({data_news: news}) {
  if (!news || news.number === store.dismissedNews) return [];
  const buttons = {Dismiss: () => update({dismissedNews: news.number})};
  if (news.stage === "waiting") buttons["Take it in"] = () => change("take_in");
  return [{key: `news ${news.number}`, text: news.text, isAlarm: news.stage === "refused", buttons}];
}

function makeNotice({isAlarm, share, buttons = {}}) {
  const made = Object.entries(buttons).map(([title, act]) => {
    const button = element("button", {}, title);
    onPress(button, () => {
      focusScreen();
      act();
    });
    return button;
  });
  const bar = share !== undefined && element("progress", {"aria-label": "Downloaded"});
  const text = element("p", bar ? {} : {role: "alert"});
  return element("div", {class: isAlarm ? "notice alarm" : "notice"}, text, bar, ...made);
}

subscribe(server => {
  const notices = troubles(server).map(one => ({...one, isAlarm: true}));
  if (!store.isGone) notices.push(...server.networks.filter(one => one.stage !== "offered").map(download));
  keepChildren(byId("notices"), [...notices, ...dataNews(server)], one => one.key, makeNotice, (node, notice) => {
    setText(node.firstChild, notice.text);
    if (notice.share) node.querySelector("progress").value = notice.share;
  });
  document.body.classList.toggle("gone", store.isGone);
});
