// Building the page. Strings only ever become text nodes, so no name from a trace is read as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(2).filter((child) => child || child === 0);

// el("td.mono", {title: "…"}, "text", node) makes an element. The properties may be left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(node, properties);
    Object.assign(node.style, style);
  }
  node.append(...present(children));
  return node;
}

// fill replaces an element's content, and hides it if there is none.
export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  node.hidden = !node.hasChildNodes();
}

export const link = (text, onclick) => el("button.link", { onclick }, text);

// surface sizes a canvas to its box, and returns a cleared context that draws in CSS pixels.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

// oncePerFrame returns a function that asks for draw to run before the next repaint.
export function oncePerFrame(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}
