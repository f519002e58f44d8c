// The map's points, written straight into pixels, which stays quick for a hundred thousand.

import {clamp, range} from "./dom.js";

export const SIDE = 10_000; // of the server's square
const MARGIN = 0.94, GOLDEN_ANGLE = 137.508, MAX_NAMED = 30, HOVER_PIXELS = 12;
const scratch = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
const isDark = () => matchMedia("(prefers-color-scheme: dark)").matches;

export function classColour(name, names) {
  const place = names.indexOf(name), lightness = (isDark() ? 62 : 38) + 12 * (Math.floor(place / 5) % 2);
  return place < 0 ? "#8a919c" : `hsl(${215 + GOLDEN_ANGLE * place} 72% ${lightness}%)`;
}

/** From 0 to 100, or below 0 for the user's own label. */
export function doubtColour(doubt) {
  if (doubt < 0) return isDark() ? "#3f9d68" : "#17703f";
  const share = Math.min(doubt / 50, 1), lightness = isDark() ? 36 + 26 * share : 76 - 32 * share;
  return `hsl(${share < 0.2 ? 215 : 45 - 40 * share} ${share < 0.2 ? 14 : 90}% ${lightness}%)`;
}

function asPixel(colour) {
  scratch.fillStyle = colour;
  scratch.fillRect(0, 0, 1, 1);
  return new Uint32Array(scratch.getImageData(0, 0, 1, 1).data.buffer)[0];
}

export class Plot {
  constructor(canvas, points, classNames) {
    Object.assign(this, {canvas, points, context: canvas.getContext("2d")});
    const palettes = {
      classes: points.names.map(name => asPixel(classColour(name, classNames))),
      doubts: range(-1, 101).map(doubt => asPixel(doubtColour(doubt))),
    };
    // The doubtful are drawn last, and all is stored in that order, so that a frame reads memory straight through.
    const order = Uint32Array.from(points.x.keys()).sort((one, other) => points.doubts[one] - points.doubts[other]);
    this.places = [points.x, points.y].map(values => Float32Array.from(order, one => values[one]));
    this.colours = {
      classes: order.map(one => palettes.classes[points.classes[one]]),
      doubts: order.map(one => palettes.doubts[points.doubts[one] + 1]),
    };
    this.captions = points.names.length > MAX_NAMED ? [] : points.names.map((name, one) => this.caption(name, one));
  }

  /** A class is named at its median. */
  caption(name, number) {
    const median = values => Float32Array.from(values.filter((_, one) => this.points.classes[one] === number)).sort();
    const [x, y] = [this.points.x, this.points.y].map(median).map(sorted => sorted[sorted.length >> 1]);
    return {name, x, y};
  }

  /** Pixels for one of the server's units, and where its origin lies. */
  frame({x, y, zoom}) {
    const {clientWidth: width, clientHeight: height} = this.canvas, side = MARGIN * zoom * Math.min(width, height);
    return {scale: side / SIDE, left: width / 2 - x * side, top: height / 2 - y * side, width, height};
  }

  unproject(view, [across, down]) {
    const {scale, left, top} = this.frame(view);
    return [(across - left) / scale, (down - top) / scale];
  }

  nearest(view, pointer) {
    const [across, down] = this.unproject(view, pointer), {x, y} = this.points;
    let best, least = (HOVER_PIXELS / this.frame(view).scale) ** 2;
    for (let one = 0; one < x.length; one++) {
      const squared = (x[one] - across) ** 2 + (y[one] - down) ** 2;
      if (squared < least) [best, least] = [one, squared];
    }
    return this.points.handles[best];
  }

  draw(view, lasso) {
    const frame = this.frame(view), ratio = Math.min(devicePixelRatio, 2), {canvas, context} = this;
    const [width, height] = [frame.width, frame.height].map(side => Math.max(1, Math.round(side * ratio)));
    if (this.image?.width !== width || this.image.height !== height) {
      Object.assign(canvas, {width, height});
      this.image = context.createImageData(width, height);
    }
    const pixels = new Uint32Array(this.image.data.buffer).fill(0), [x, y] = this.places;
    const radius = ratio * clamp(110 * Math.sqrt(view.zoom / x.length), 0.9, 5), reach = Math.floor(radius);
    const steps = range(-reach, reach + 1), colours = this.colours[view.colours];
    const chord = row => steps.filter(one => Math.hypot(one, row) <= radius).map(one => row * width + one);
    const disc = Int32Array.from(steps.flatMap(chord));
    const [scale, left, top] = [frame.scale, frame.left, frame.top].map(length => length * ratio);
    for (let one = 0; one < x.length; one++) {
      const across = Math.round(left + scale * x[one]), down = Math.round(top + scale * y[one]);
      if (across < reach || across >= width - reach || down < reach || down >= height - reach) continue;
      for (let step = 0; step < disc.length; step++) pixels[down * width + across + disc[step]] = colours[one];
    }
    context.putImageData(this.image, 0, 0);
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.drawOver(frame, lasso);
  }

  drawOver({scale, left, top}, lasso) {
    const {context} = this, {color, backgroundColor} = getComputedStyle(this.canvas), boxes = [];
    Object.assign(context, {font: "600 13px system-ui", textAlign: "center", lineWidth: 4, lineJoin: "round"});
    Object.assign(context, {fillStyle: color, strokeStyle: backgroundColor});
    for (const {name, x, y} of this.captions) {
      const box = {x: left + scale * x, y: top + scale * y, half: context.measureText(name).width / 2};
      if (boxes.some(one => Math.abs(one.x - box.x) < one.half + box.half && Math.abs(one.y - box.y) < 15)) continue;
      boxes.push(box);
      context.strokeText(name, box.x, box.y);
      context.fillText(name, box.x, box.y);
    }
    Object.assign(context, {strokeStyle: color, fillStyle: "#2563c933", lineWidth: 1.5});
    context.beginPath();
    lasso.forEach(corner => context.lineTo(...corner));
    context.closePath();
    context.fill();
    context.stroke();
  }
}
