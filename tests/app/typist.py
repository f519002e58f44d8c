"""A hasty, seeded typist, and a model of what a person in that seat could have meant.

The model knows the page only as it is drawn. Before each key it reads what is in view, and it keeps its own account of
what was typed and for how long each sample has been there.
"""

import random
from collections import Counter

from selftaught.data.labels.reading import JUNK

GLANCE_MS = 250  # no one judges a sample in less
IN_VIEW = """() => {
  const $ = name => document.querySelector(name), all = (name, root = document) => [...root.querySelectorAll(name)];
  const isInView = (node, frame) => {
    const box = node.getBoundingClientRect(), room = frame.getBoundingClientRect();
    const isLoaded = all("img", node).every(image => image.naturalWidth || image.matches(".zoomed"));
    return box.height && isLoaded && Math.min(box.bottom, room.bottom) - Math.max(box.top, room.top) > 0.8 * box.height;
  };
  const offered = node => node.querySelector(".guess bdi")?.textContent ?? null;
  const samples = {};
  for (const node of all("#grid .tile").filter(node => isInView(node, $("#grid")))) {
    const isMarked = node.ariaSelected === "true" || node.matches(".cursor");
    for (const {alt} of all("img", node)) { // the history may show a sample twice
      samples[alt] = {offered: offered(node), isMarked: isMarked || Boolean(samples[alt]?.isMarked)};
    }
  }
  if ($("#viewer").dataset.id && isInView($("#viewer"), $("main"))) {
    const images = all("#viewer img, #mates [aria-pressed=true] img");
    for (const {alt} of images) samples[alt] = {offered: offered($("#single-verdict")), isMarked: true};
  }
  return {
    samples: $("dialog[open]") ? {} : samples,
    text: $("#typed").value.trim(),
    isPicking: Boolean($("#grid [aria-selected=true]") && $("#grid [aria-selected=false]") && !$("#review").hidden),
    isRefused: $("#message").textContent.startsWith("Nothing was saved"),
    highlighted: $("#options [aria-selected=true] bdi")?.textContent ?? null,
  };
}"""
# Every request but the poll waits for as long as the server is `slow`.
SLOW = """
  const fetchNow = window.fetch;
  window.fetch = async (address, options) => {
    while (window.slow && !address.endsWith("state")) await new Promise(resolve => setTimeout(resolve, 5));
    return fetchNow(address, options);
  };
"""
BEFORE_A_HABIT = """slow => {
  window.slow = slow;
  const options = document.getElementById("typed").value ? [] : [...document.getElementById("options").children];
  const keys = options.map(one => [one.querySelector("bdi").textContent, one.firstChild.textContent]);
  return [keys, !document.getElementById("palette").hidden];
}"""
COMMANDS = [
    "Space",
    "Escape",
    "Tab",
    "Delete",
    "Backspace",
    "/",
    ",",
    ".",
    "]",
    "[",
    ";",
    "'",
    "+",
    "-",
    "Shift+Delete",
]
MOVES = ["ArrowDown", "ArrowRight", "ArrowRight", "ArrowLeft", "PageDown", "Shift+ArrowRight", "Home", "Control+a"]


class Typist:
    def __init__(self, page, seed):
        self.page, self.chance = page, random.Random(seed)
        self.page.add_init_script(SLOW)
        self.now, self.since = 0, {}  # by id, when it came into view
        self.typed_at = None  # when what is in the field was begun
        self.has_picked = False  # since it was
        self.has_entered = False  # whether the last key was an Enter after some text
        self.is_retrying = False  # since that was refused: until another is chosen, a bare Enter means that text
        self.meant = Counter()  # (id, label), as often as a key could have meant it
        self.keys = {}
        self.n_keys = 0

    def habit(self):
        """Some keys that belong together, and the milliseconds between them."""
        choice, names = self.chance.choice, list(self.keys)
        name, key, new = (name := choice(names)), self.keys[name], choice(["one more", "zebra", "2nd", "tw", "on"])
        steady, hasty = choice([400, 900]), choice([20, 60, 150])
        return choice(
            [
                (["Enter"], 900),
                ([*key, "Enter"], steady),
                ([*name, "Enter"], hasty),
                (["/", *name, "Tab", "Enter", "Enter", "Space"], hasty),
                ([*name[:2], "Tab", "Enter"], steady),
                ([*new, choice(["Enter", "Shift+Enter"])], hasty),
                ([*name[1::-1], *name[2:], "Enter", "Enter", "Escape"], steady),  # a typo
                ([letter for one in names[:4] for letter in self.keys[one]] + ["Enter", "Escape"], steady),
                (["Enter"] * 4, hasty),
                (["Enter", *key, "Enter", "Shift", "Shift", "Shift", "Enter", "Escape"], hasty),
                ([*key, "Enter", *key, "Enter"], hasty),
                (["ArrowRight", "Space", choice(MOVES), "Space", *key, "Enter"], steady),
                ([choice(MOVES), choice(MOVES), "Enter", "Enter"], steady),
                ([choice(COMMANDS), choice(COMMANDS), "Enter"], choice([steady, hasty])),
                (["Escape", "Escape"], hasty),
            ]
        )

    def work(self, n_keys):
        while self.n_keys < n_keys:
            classes, can_label = self.page.evaluate(BEFORE_A_HABIT, self.chance.random() < 0.1)
            self.keys = dict(classes) or self.keys
            if self.chance.random() < 0.15 or not can_label:
                self.go_elsewhere()
            keys, gap = self.habit()
            for key in keys:
                self.press(key, gap)
        self.page.evaluate("window.slow = false")

    def go_elsewhere(self):
        script = "id => { window.slow = document.querySelector('dialog[open]')?.close(); window[id].click(); }"
        self.page.evaluate(script, self.chance.choice(["to-answer", "to-review"]))
        self.page.wait_for_timeout(60)
        self.has_entered = self.is_retrying = False

    def press(self, key, gap):
        view = self.page.evaluate(f"now => [({IN_VIEW})(), window.clock = now][0]", self.now + gap)
        self.since = {name: self.since.get(name, self.now) for name in view["samples"]}
        if not view["text"]:
            self.typed_at, self.has_picked = None, self.has_picked and view["highlighted"] is not None
        elif self.typed_at is None:
            self.typed_at = self.now
        is_refused = self.has_entered and view["isRefused"] and bool(view["samples"])
        has_chosen = bool(view["text"]) or (self.has_picked and view["highlighted"] is not None)
        self.is_retrying = (self.is_retrying or is_refused) and not has_chosen and key != "Escape"
        self.has_entered = key.endswith("Enter") and bool(view["text"])
        self.now += gap
        if key.endswith("Enter"):
            self.meant.update(self.could_mean(key, view))
        self.has_picked |= key in ("Tab", "ArrowDown", "ArrowUp")
        self.page.keyboard.press(key)
        self.n_keys += 1

    def could_mean(self, key, view):
        text, seen = view["text"], {name for name, since in self.since.items() if self.now - since >= GLANCE_MS}
        marked = {name for name, one in view["samples"].items() if one["isMarked"]}
        if not text and not (self.has_picked and view["highlighted"]):
            seen = set() if self.is_retrying or (view["isPicking"] and key == "Enter") else seen
            return [(name, view["samples"][name]["offered"]) for name in seen if view["samples"][name]["offered"]]
        named = {name for name, own in self.keys.items() if text.lower() in (name.lower(), own)} | ({text} & {JUNK})
        if key == "Shift+Enter":
            named.add(" ".join(text.split()))
        if self.has_picked and view["highlighted"]:
            named = {" ".join(view["highlighted"].split()), *(named if key == "Shift+Enter" else ())}
        in_time = [name for name in marked & seen if self.typed_at is None or self.since[name] <= self.typed_at]
        return [(name, label) for name in in_time for label in named]


def saved_by_the_app(ledger):
    """Every label that it ever recorded, as (id, label)."""
    names = {sample: name for sample, (name, *_) in ledger["sample"].items()}
    facts = ledger.changes("label")
    return Counter((names[sample], label) for _, _, source, _, sample, label, _ in facts if source == "app" and label)
