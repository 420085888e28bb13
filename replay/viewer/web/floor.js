// Where each PE lies, in units of the distance between neighbours. PEs are numbered across all domains.

export const HEX_ROW = Math.sqrt(3) / 2;

// keyOf is a small integer where it can be.
function keyOf(pe) {
  const [a = 0, b = 0] = pe;
  const small = (pe.length === 1 || pe.length === 2) && a > -8192 && a < 8192 && b > -8192 && b < 8192;
  return small ? (a * 16384 + b) * 2 + (pe.length & 1) : pe.join();
}

// A Panel is the array of one domain.
class Panel {
  constructor(array, first) {
    Object.assign(this, array, { first, x: 0, y: 0, rowStep: array.shear ? HEX_ROW : 1 });
    // A frame looks up every event, which on a grid without gaps is arithmetic.
    const gapless = (labels) => labels?.at(-1) - labels?.[0] === labels?.length - 1;
    this.corner = gapless(this.rowLabels) && gapless(this.colLabels) ? [Number(this.rowLabels[0]), Number(this.colLabels[0])] : null;
    this.cells = this.corner ? null : new Map(this.pes.map((pe, i) => [keyOf(pe), first + i]));
    this.grid = new Int32Array(this.rows * this.cols).fill(-1);
    let [left, right] = [Infinity, -Infinity];
    this.places.forEach((place, i) => {
      this.grid[place] = first + i;
      const x = (place % this.cols) + (this.shear * Math.floor(place / this.cols)) / 2;
      [left, right] = [Math.min(left, x), Math.max(right, x)];
    });
    this.indent = 0.5 - left;
    this.width = right - left + 1;
    this.height = (this.rows - 1) * this.rowStep + (this.shear ? 1 / HEX_ROW : 1);
    this.top = this.shear ? 0.5 / HEX_ROW : 0.5;
  }

  cellOf(pe) {
    if (this.corner) return pe.length === 2 ? this.cellAt(pe[0] - this.corner[0], pe[1] - this.corner[1]) : -1;
    return this.cells.get(keyOf(pe)) ?? -1;
  }

  cellAt(row, col) {
    return row >= 0 && row < this.rows && col >= 0 && col < this.cols ? this.grid[row * this.cols + col] : -1;
  }

  centre(row, col) {
    return [this.x + this.indent + col + (this.shear * row) / 2, this.y + this.top + row * this.rowStep];
  }

  rowNear(y) {
    return Math.round((y - this.y - this.top) / this.rowStep);
  }

  colNear(row, x) {
    return Math.round(x - this.centre(row, 0)[0]);
  }
}

export class Floor {
  constructor(arrays) {
    this.count = 0;
    this.panels = arrays.map((array) => {
      const panel = new Panel(array, this.count);
      this.count += array.pes.length;
      return panel;
    });
    this.busiest = Math.max(0, ...arrays.map((array) => array.busy.reduce((a, b) => Math.max(a, b), 0)));
    this.arrange(1);
  }

  // arrange sets the panels in as many columns as shows them largest in a box of some shape.
  arrange(aspect, leastGap = 0) {
    const gap = Math.max(0.8, leastGap, ...this.panels.map((p) => 0.15 * Math.max(p.width, p.height)));
    const place = (columns) => {
      let [x, y] = [0, 0];
      this.width = this.height = 0;
      this.panels.forEach((panel, i) => {
        if (i > 0 && i % columns === 0) [x, y] = [0, this.height + gap];
        Object.assign(panel, { x, y });
        [this.width, this.height] = [Math.max(this.width, x + panel.width), Math.max(this.height, y + panel.height)];
        x += panel.width + gap;
      });
      return Math.min(aspect / this.width, 1 / this.height);
    };
    const sizes = this.panels.map((_, i) => place(i + 1));
    place(sizes.lastIndexOf(Math.max(...sizes)) + 1);
  }

  panelOf(domain) {
    return this.panels.find((panel) => panel.domain === domain);
  }

  cellOf({ domain, pe }) {
    return this.panelOf(domain)?.cellOf(pe) ?? -1;
  }

  describe(cell) {
    const panel = this.panels.findLast((p) => p.first <= cell);
    const i = cell - panel.first;
    const [row, col] = [Math.floor(panel.places[i] / panel.cols), panel.places[i] % panel.cols];
    return { panel, row, col, domain: panel.domain, pe: panel.pes[i], busy: panel.busy[i], centre: panel.centre(row, col) };
  }

  cellNear(x, y) {
    for (const panel of this.panels) {
      const row = panel.rowNear(y);
      const cell = panel.cellAt(row, panel.colNear(row, x));
      if (cell >= 0) return cell;
    }
    return -1;
  }
}
