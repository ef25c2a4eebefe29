// Draws what content.py packed. Users' text only ever goes into textContent.
"use strict";
(async () => {
  const LEVELS = 65534; // one more marks a cell with no value
  const SHADES = 48; // lines of one shade are stroked together
  const TILE = 512;
  const REACH = 8; // pixels within which the pointer is on a line
  const NUMBERED = 30; // hotspots that get their rank on the map
  const INK = "#0b2545";

  // The content

  const bytes = Uint8Array.from(atob(document.getElementById("content").textContent), (c) => c.charCodeAt(0));
  const buffer = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const length = new Uint32Array(buffer, 0, 1)[0];
  const page = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, length)));
  const types = { uint16: Uint16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
  const array = (place) => new types[place.type](buffer, 8 + length + place.start, place.count);
  const state = { layer: 0, group: 0, moment: 0 };
  const codes = (layer = state.layer) =>
    page.layers[layer].views[state.group * page.moments.length + state.moment].map(array);

  function add(parent, tag, text, properties = {}) {
    const child = Object.assign(document.createElement(tag), properties);
    if (text) child.textContent = text;
    return parent.appendChild(child);
  }

  function between(items, position, mix) {
    const place = position * (items.length - 1);
    const below = Math.min(Math.floor(place), items.length - 2);
    return mix(items[below], items[below + 1], place - below);
  }

  function colour(layer, position) {
    const channel = (hex, i) => parseInt(hex.substr(1 + 2 * i, 2), 16);
    return between(layer.palette, position, (a, b, t) => [0, 1, 2].map((i) => channel(a, i) * (1 - t) + channel(b, i) * t));
  }

  const emphasis = (layer, position) => Math.abs(position - layer.neutral) / (1 - layer.neutral);
  const value = (layer, code) => between(layer.stops, code / LEVELS, (a, b, t) => a + (b - a) * t);
  const spelled = (x) => (x && Math.abs(x) < 1e-3 ? x.toExponential(2) : Number(x.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 6 }));

  // The map. Without a CRS, the data's extent is one tile wide at zoom 0.

  const [west, south, east, north] = page.surface.bounds;
  const unit = 256 / Math.max(east - west, north - south);
  const crs = page.mercator
    ? L.CRS.EPSG3857
    : L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(unit, -west * unit, -unit, north * unit) });
  const place = ([x, y]) => crs.unproject(L.point(x, y));
  const box = (b) => L.latLngBounds(place(b.slice(0, 2)), place(b.slice(2)));
  const map = L.map("map", { crs, preferCanvas: true, zoomSnap: 0.25, maxZoom: page.mercator ? 24 : 18 });
  map.fitBounds(box(page.surface.bounds));
  const Scale = L.Control.Scale.extend({
    _updateMetric(most) {
      const round = this._getRoundNum(most * 1e9) / 1e9;
      this._updateScale(this._mScale, `${spelled(round)} ${page.unit}`, round / most);
    },
  });
  if (page.mercator) L.control.scale({ imperial: false }).addTo(map);
  else if (page.unit) new Scale({ imperial: false }).addTo(map);

  // Tiles whose `paint` gets a canvas, the tile's west and north, and its pixels for each unit.
  function tiles(paint, zIndex) {
    const Tiles = L.GridLayer.extend({
      createTile({ x, y, z }) {
        const ratio = window.devicePixelRatio || 1;
        const canvas = Object.assign(document.createElement("canvas"), { width: TILE * ratio, height: TILE * ratio });
        const corner = (i) => crs.transformation.untransform(L.point(x + i, y + i).multiplyBy(TILE), crs.scale(z));
        const context = canvas.getContext("2d");
        context.scale(ratio, ratio);
        paint(context, corner(0).x, corner(0).y, TILE / (corner(1).x - corner(0).x));
        return canvas;
      },
      _wrapCoords: (coords) => coords, // data across the date line lie past the edge of the world
    });
    return new Tiles({ tileSize: TILE, zIndex, maxZoom: 24 });
  }

  // Each kind of surface can prepare for a view, paint a tile, and find the cell at a place.

  function lines(surface) {
    const [xy, starts, rows] = [surface.xy, surface.starts, surface.rows].map(array);
    const boxes = new Float32Array(4 * rows.length);
    for (let i = 0; i < rows.length; i++) {
      let [left, bottom, right, top] = [Infinity, Infinity, -Infinity, -Infinity];
      for (let p = 2 * starts[i]; p < 2 * starts[i + 1]; p += 2) {
        left = Math.min(left, xy[p]);
        right = Math.max(right, xy[p]);
        bottom = Math.min(bottom, xy[p + 1]);
        top = Math.max(top, xy[p + 1]);
      }
      boxes.set([left, bottom, right, top], 4 * i);
    }
    const spans = Float32Array.from(rows, (_, i) => Math.hypot(boxes[4 * i + 2] - boxes[4 * i], boxes[4 * i + 3] - boxes[4 * i + 1]));
    const usual = spans.sort()[Math.floor(spans.length / 3)]; // a town's block, even where country roads are most of the length
    function within(left, bottom, right, top, visit) {
      for (let i = 0, b = 0; i < rows.length; i++, b += 4) {
        if (boxes[b] <= right && boxes[b + 2] >= left && boxes[b + 1] <= top && boxes[b + 3] >= bottom) visit(i);
      }
    }
    return {
      prepare() {},
      paint(context, x0, y0, pixels) {
        const layer = page.layers[state.layer];
        const [own] = codes();
        const [left, top, margin] = [x0 - west, y0 - south, REACH / pixels];
        const paths = Array.from({ length: SHADES + 2 }, () => new Path2D());
        within(left - margin, top - TILE / pixels - margin, left + TILE / pixels + margin, top + margin, (i) => {
          const path = paths[own[i] > LEVELS ? SHADES + 1 : Math.round((own[i] / LEVELS) * SHADES)];
          for (let p = starts[i]; p < starts[i + 1]; p++) {
            path[p === starts[i] ? "moveTo" : "lineTo"]((xy[2 * p] - left) * pixels, (top - xy[2 * p + 1]) * pixels);
          }
        });
        const room = Math.min(Math.max(Math.sqrt(usual * pixels) / 2, 0.6), 1.8);
        const weight = (shade) => (shade > SHADES ? -0.1 : emphasis(layer, shade / SHADES));
        for (const shade of [...paths.keys()].sort((a, b) => weight(a) - weight(b))) {
          context.lineWidth = room * (1.1 + 4.5 * weight(shade));
          context.lineCap = context.lineWidth > 1 ? "round" : "butt"; // hairlines are many times quicker
          context.strokeStyle = shade > SHADES ? "#9fb3c8" : `rgb(${colour(layer, shade / SHADES)})`;
          context.stroke(paths[shade]);
        }
      },
      find(x0, y0, pixels) {
        const [x, y] = [x0 - west, y0 - south];
        let [found, gap] = [null, REACH / pixels];
        within(x - gap, y - gap, x + gap, y + gap, (i) => {
          for (let p = 2 * starts[i]; p < 2 * starts[i + 1] - 2; p += 2) {
            const own = L.LineUtil.pointToSegmentDistance(L.point(x, y), L.point(xy[p], xy[p + 1]), L.point(xy[p + 2], xy[p + 3]));
            if (own < gap) [found, gap] = [{ part: 0, cell: i, row: rows[i] }, own];
          }
        });
        return found;
      },
    };
  }

  function pixels(surface) {
    let images = [];
    return {
      prepare() {
        const layer = page.layers[state.layer];
        const table = new Uint8ClampedArray(4 * 257);
        for (let i = 0; i < 256; i++) {
          const opacity = layer.fades && !surface.border ? Math.min(i / 30, 1) : 1;
          table.set([...colour(layer, i / 255), 255 * opacity], 4 * i);
        }
        const colours = new Uint32Array(table.buffer);
        images = codes().map((own, part) => {
          const [height, width] = surface.pictures[part].shape;
          const painted = Uint32Array.from(own, (code) => colours[code > LEVELS ? 256 : code >> 8]);
          const canvas = Object.assign(document.createElement("canvas"), { width, height });
          canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(painted.buffer), width), 0, 0);
          return canvas;
        });
      },
      paint(context, x0, y0, scale) {
        surface.pictures.forEach(({ bounds: [left, bottom, right, top] }, part) => {
          const frame = [(left - x0) * scale, (y0 - top) * scale, (right - left) * scale, (top - bottom) * scale];
          context.clearRect(...frame);
          context.drawImage(images[part], ...frame);
        });
      },
      find(x, y) {
        for (let part = surface.pictures.length - 1; part >= 0; part--) {
          const { bounds: [left, bottom, right, top], shape: [height, width], rows } = surface.pictures[part];
          if (x < left || x >= right || y <= bottom || y > top) continue;
          const cell = Math.floor(((top - y) / (top - bottom)) * height) * width + Math.floor(((x - left) / (right - left)) * width);
          return codes()[part][cell] > LEVELS ? null : { part, cell, row: rows ? array(rows)[cell] : -1 };
        }
        return null;
      },
    };
  }

  const surface = { lines, pixels }[page.surface.kind](page.surface);
  const estimate = tiles(surface.paint, 2);
  const events = tiles((context, x0, y0, scale) => {
    const xy = array(page.groups[state.group].events[state.moment]);
    context.fillStyle = "#1c1c22";
    for (let p = 0; p < xy.length; p += 2) context.fillRect((xy[p] - x0) * scale - 1.5, (y0 - xy[p + 1]) * scale - 1.5, 3, 3);
  }, 3);
  const base = L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", {
    attribution: "© OpenStreetMap contributors",
    maxNativeZoom: 19,
    maxZoom: 24,
    opacity: 0.6,
    zIndex: 1,
  });
  base.on("add remove", ({ type }) => estimate.setOpacity(type === "add" ? 0.75 : 1));
  const [hotspots, contours, areas] = [L.layerGroup(), L.layerGroup(), L.layerGroup()];

  function outline(shape, style) {
    const paths = shape.paths.map((path) => path.map(place));
    const usual = { color: INK, fill: false, interactive: false };
    return L.polyline(paths, { ...usual, ...(shape.closed ? { weight: 2 } : { weight: 13, opacity: 0.22 }), ...style });
  }
  if (page.surface.border) outline(page.surface.border, { color: "#2b2b33", weight: 1 }).addTo(map);

  // The panel

  function showLegend(layer) {
    const legend = document.getElementById("legend");
    legend.replaceChildren();
    add(legend, "div", layer.unit);
    add(legend, "div", "", { className: "bar" }).style.background = `linear-gradient(to right, ${layer.palette})`;
    const ticks = add(legend, "div", "", { className: "ticks" });
    let last = -1;
    for (const [position, text] of layer.ticks) {
      if (position - last < 0.024 * text.length + 0.03) continue;
      add(ticks, "span", text).style.left = `${100 * position}%`;
      last = position;
    }
  }

  function showHotspots(spots) {
    const panel = document.getElementById("hotspots");
    panel.replaceChildren();
    hotspots.clearLayers();
    if (!spots) return;
    add(panel, "h2", spots.length ? "Hotspots, strongest evidence first" : "No hotspot stands out from chance");
    const list = add(panel, "ol");
    spots.forEach((spot, index) => {
      const { observed, expected, p_value: p, start, end } = spot.facts;
      const button = add(add(list, "li"), "button", `${index + 1}. ${spot.name}`);
      add(button, "small", `${observed} observed, ${expected} expected, p = ${p}${start ? `; ${start} to ${end}` : ""}`);
      if (!spot.bounds) return;
      const bounds = box(spot.bounds);
      const closest = page.mercator ? 18 : 8;
      button.onclick = () => map.flyToBounds(bounds.pad(0.6), { duration: 0.8, maxZoom: closest });
      outline(spot).addTo(hotspots);
      if (index >= NUMBERED) return;
      const icon = L.divIcon({ className: "rank", html: String(index + 1), iconSize: [18, 18], iconAnchor: [-6, 24] });
      const middle = bounds.getCenter();
      const nearer = (a, b) => (map.distance(a, middle) <= map.distance(b, middle) ? a : b);
      const anchor = spot.closed ? middle : spot.paths.flat().map(place).reduce(nearer);
      L.marker(anchor, { icon, zIndexOffset: -10 * index }).on("click", button.onclick).addTo(hotspots);
    });
  }

  function showView() {
    surface.prepare();
    for (const each of [estimate, events]) if (map.hasLayer(each)) each.redraw();
    document.getElementById("moment")?.replaceChildren(page.moments[state.moment]);
  }

  function showAll() {
    const [layer, group] = [page.layers[state.layer], page.groups[state.group]];
    showLegend(layer);
    showHotspots(group.hotspots);
    contours.clearLayers();
    (group.contours || []).forEach((ring, i) => outline(ring, ring.closed && { color: "#3d6f9e", weight: i ? 1 : 2 }).addTo(contours));
    areas.clearLayers();
    (layer.areas || []).forEach((area) => outline(area, area.high ? {} : { dashArray: "5 6" }).addTo(areas));
    document.getElementById("summary").textContent = group.summary;
    showView();
  }

  const choices = document.getElementById("choices");
  function choose(title, key, names) {
    if (names.length < 2) return;
    const select = add(add(choices, "label", title), "select", "", { id: key });
    names.forEach((name) => add(select, "option", name || "(empty)"));
    select.onchange = () => {
      state[key] = select.selectedIndex;
      showAll();
    };
  }
  choose("Show", "layer", page.layers.map((layer) => layer.name));
  choose("Group", "group", page.groups.map((group) => group.label));
  if (page.moments.length > 1) {
    const label = add(choices, "label");
    add(label, "b", "", { id: "moment" });
    const slider = add(label, "input", "", { type: "range", id: "time", min: 0, max: page.moments.length - 1, value: 0 });
    slider.oninput = () => {
      state.moment = Number(slider.value);
      showView();
    };
  }

  function offer(id, title, layer, available, checked = true) {
    if (!available) return;
    const label = add(document.getElementById("switches"), "label");
    const input = add(label, "input", "", { type: "checkbox", id: `show-${id}`, checked, autocomplete: "off" });
    label.append(` ${title}`);
    input.onchange = () => (input.checked ? layer.addTo(map) : layer.remove());
    if (checked) layer.addTo(map);
  }
  showAll();
  const rings = page.groups.find((group) => group.contours)?.contours;
  offer("estimate", "Estimate", estimate, true);
  offer("events", "Events", events, page.groups[0].events);
  offer("hotspots", "Hotspots", hotspots, page.groups.some((group) => group.hotspots));
  offer("contours", `Contours (${rings?.map((ring) => ring.name).join(", ")} of the mass)`, contours, rings);
  offer("areas", "Significantly high (solid) or low (dashed)", areas, page.layers.some((layer) => layer.areas));
  offer("base", "Base map (from openstreetmap.org)", base, page.mercator, false);

  // Hover

  const hover = document.getElementById("hover");
  map.on("mouseout movestart", () => (hover.hidden = true));
  map.on("mousemove click", ({ latlng, originalEvent: { clientX, clientY } }) => {
    const { x, y } = crs.project(latlng);
    const scale = crs.scale(map.getZoom()) * crs.transformation._a;
    const found = surface.find(x, y, scale);
    hover.hidden = !found;
    if (!found) return;
    hover.replaceChildren();
    const line = (name, text) => {
      const row = add(hover, "tr");
      add(row, "th", name);
      add(row, "td", text);
    };
    page.layers.forEach((layer, index) => {
      const code = codes(index)[found.part][found.cell];
      line(layer.unit, code > LEVELS ? "none" : spelled(value(layer, code)));
    });
    for (const { name, texts, codes: own } of found.row < 0 ? [] : page.columns) {
      if (own[found.row] >= 0) line(name, texts[own[found.row]]);
    }
    hover.style.left = `${Math.min(clientX + 14, window.innerWidth - hover.offsetWidth - 4)}px`;
    hover.style.top = `${Math.max(Math.min(clientY + 14, window.innerHeight - hover.offsetHeight - 4), 0)}px`;
  });

  window.map = map;
  document.body.dataset.ready = "true";
})();
