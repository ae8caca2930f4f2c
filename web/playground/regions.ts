// Draws how a range was split into dispatches.

import { contextOf, element } from './dom.js';
import type { RegionOutline } from './messages.js';

const COLOURS = ['#4c8dff', '#ff8a3d', '#35b88a', '#d964c8', '#c9a227', '#8b7bff', '#ef5d6c', '#2fb2c9'];
const MOST_ROWS = 32;
const [WIDTH, GAP] = [1200, 6];
/** A region is drawn at least so thick, and work-groups only if they are so wide. */
const [THINNEST, FINEST_GRID] = [36, 5];

/** The place and length on the canvas of each region's span along an axis, by where it starts. */
function scale(regions: RegionOutline[], axis: 0 | 1, room: number): Map<number, [number, number]> {
  const spans = [...new Map(regions.map(({ origin, size }) => [origin[axis], size[axis]]))].sort(([a], [b]) => a - b);
  const total = spans.reduce((sum, [, size]) => sum + size, 0);
  const weights = spans.map(([, size]) => Math.max(size / total, THINNEST / room));
  const unit = room / weights.reduce((sum, weight) => sum + weight, 0);
  const places = new Map<number, [number, number]>();
  let position = 0;
  for (const [index, [start]] of spans.entries()) {
    const length = (weights[index] ?? 0) * unit;
    places.set(start, [position, length]);
    position += length;
  }
  return places;
}

function extentOf(regions: RegionOutline[], axis: 0 | 1 | 2): number {
  return regions.reduce((most, { origin, size }) => Math.max(most, origin[axis] + size[axis]), 0);
}

function colourOf(index: number): string {
  return COLOURS[index % COLOURS.length] ?? '';
}

/** Of three dimensions, it shows the first layer. */
function drawing(regions: RegionOutline[]): HTMLCanvasElement {
  const height = Math.round(Math.min(Math.max((WIDTH * extentOf(regions, 1)) / extentOf(regions, 0), 140), 720));
  const canvas = element('canvas', { width: WIDTH, height, role: 'img', ariaLabel: 'The regions of the range' });
  const front = regions.filter(({ origin }) => origin[2] === 0);
  const [context, columns, rows] = [contextOf(canvas), scale(front, 0, WIDTH + GAP), scale(front, 1, height + GAP)];
  for (const [index, { origin, groups }] of regions.entries()) {
    if (origin[2] > 0) continue;
    const [[x, wide], [y, tall]] = [columns.get(origin[0]) ?? [0, 0], rows.get(origin[1]) ?? [0, 0]];
    const [w, h] = [Math.max(wide - GAP, wide / 2), Math.max(tall - GAP, tall / 2)];
    context.fillStyle = colourOf(index);
    context.fillRect(x, y, w, h);
    context.fillStyle = '#ffffff55';
    for (let at = 1; at < groups[0] && w / groups[0] >= FINEST_GRID; at++)
      context.fillRect(x + (at * w) / groups[0], y, 1.5, h);
    for (let at = 1; at < groups[1] && h / groups[1] >= FINEST_GRID; at++)
      context.fillRect(x, y + (at * h) / groups[1], w, 1.5);
  }
  return canvas;
}

function table(regions: RegionOutline[]): HTMLElement {
  const axes = extentOf(regions, 2) > 1 ? 3 : extentOf(regions, 1) > 1 ? 2 : 1;
  const cell = (sizes: number[], between: string): HTMLElement => element('td', {}, sizes.slice(0, axes).join(between));
  const rows = regions.slice(0, MOST_ROWS).map(({ origin, size, groups, workgroupSize }, index) => {
    const swatch = element('span', { className: 'swatch' });
    swatch.style.background = colourOf(index);
    const cells = [cell(origin, ', '), cell(size, ' × '), cell(groups, ' × '), cell(workgroupSize, ' × ')];
    return element('tr', {}, element('td', {}, swatch, String(index + 1)), ...cells);
  });
  const headings = ['Region', 'Starts at', 'Work-items', 'Groups', 'Group size'].map((text) => element('th', {}, text));
  return element('table', {}, element('thead', {}, element('tr', {}, ...headings)), element('tbody', {}, ...rows));
}

export function regionsView(regions: RegionOutline[]): HTMLElement[] {
  if (regions.length === 0) return [element('p', {}, 'The range is empty, so nothing is dispatched.')];
  const count = regions.length === 1 ? 'one dispatch' : `${regions.length.toLocaleString('en')} dispatches`;
  const listed = regions.length > MOST_ROWS ? ` The table has the first ${MOST_ROWS}.` : '';
  const text =
    `This range takes ${count}. WebGPU gives a dispatch one size of work-group and at most 65,535 groups a side, so ` +
    `ragged edges and long ranges become regions of their own.${listed}`;
  return [element('p', {}, text), drawing(regions), table(regions)];
}
