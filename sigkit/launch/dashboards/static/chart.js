// A Vega-Lite chart that reports clicks, follows the signal h, and saves itself as SVG or PNG.
const vegaLoaded = () =>
  window.vegaEmbed ?? new Promise((done) => window.addEventListener("sigkit-vega", done, { once: true }));

function render({ model, el }) {
  const picture = document.createElement("div");
  const tools = document.createElement("div");
  tools.className = "sk-tools";
  el.classList.add("sk-chart");
  el.dataset.name = model.get("name");
  el.append(tools, picture);
  let view = null;
  let latest = 0;

  for (const format of ["svg", "png"]) {
    const button = Object.assign(document.createElement("button"), { textContent: format.toUpperCase() });
    button.title = `Download this figure as ${button.textContent}`;
    button.onclick = async () => {
      const href = await view.toImageURL(format, format === "png" ? 3 : 1);
      Object.assign(document.createElement("a"), { href, download: `${model.get("name")}.${format}` }).click();
    };
    tools.append(button);
  }

  function followH() {
    if (view && model.get("spec").params) view.signal("h", model.get("h")).runAsync();
  }

  function report(event, item) {
    const inLegend = item?.mark?.role?.startsWith("legend-");
    const { sample, signature } = inLegend ? { signature: item.datum.value } : (item?.datum ?? {});
    if (sample ?? signature) model.send({ event: "click", sample, signature });
  }

  async function draw() {
    const ticket = ++latest;
    const spec = model.get("spec");
    const frame = document.createElement("div");
    await vegaLoaded();
    const options = { actions: false, renderer: "svg", config: { legend: { aria: false } }, patch: clickableLegends };
    const drawn = spec ? await window.vegaEmbed(frame, spec, options) : null;
    if (ticket !== latest) return drawn?.finalize();
    view?.finalize();
    view = drawn?.view;
    view?.addEventListener("click", report);
    picture.replaceChildren(frame);
    el.hidden = !view;
    followH();
  }

  model.on("change:spec", draw);
  model.on("change:h", followH);
  draw();
  return () => view?.finalize();
}

function clickableLegends(vega) {
  for (const legend of vega.legends ?? []) {
    legend.encode ??= {};
    for (const part of ["symbols", "labels"]) legend.encode[part] = { ...legend.encode[part], interactive: true };
  }
  return vega;
}

export default { render };
