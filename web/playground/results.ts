// Shows a run's buffers.

import { contextOf, element } from './dom.js';
import type { Output } from './messages.js';

const PLOT = { width: 900, height: 600 };
/** The coordinate at the top of a plot. */
const PLOT_REACH = 0.8;

function picture(image: ImageData): HTMLCanvasElement {
  const canvas = element('canvas', {
    width: image.width,
    height: image.height,
    className: image.width < 200 ? 'coarse' : '',
  });
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

function plot(points: Float32Array, lanes: number): HTMLCanvasElement {
  const canvas = element('canvas', PLOT);
  const [context, scale] = [contextOf(canvas), PLOT.height / 2 / PLOT_REACH];
  context.fillStyle = '#090b14';
  context.fillRect(0, 0, PLOT.width, PLOT.height);
  context.globalCompositeOperation = 'lighter';
  for (let index = 0; index * lanes < points.length; index++) {
    const [x = 0, y = 0] = points.subarray(index * lanes);
    context.fillStyle = index % 2 ? '#ff9a4d99' : '#5fa8ff99';
    context.fillRect(PLOT.width / 2 + x * scale - 1, PLOT.height / 2 - y * scale - 1, 2.5, 2.5);
  }
  return canvas;
}

function numbers(rows: string[], count: number): HTMLElement {
  const cells = rows.map((row, index) => element('li', {}, element('i', {}, `${index}:`), element('span', {}, row)));
  const list = element('ol', { className: 'numbers', tabIndex: 0 }, ...cells);
  list.style.setProperty('--digits', String(Math.max(4, ...rows.map((row) => row.length))));
  if (count > rows.length)
    list.append(element('li', { className: 'more' }, `and ${(count - rows.length).toLocaleString('en')} more`));
  return list;
}

export function figureOf(output: Output): HTMLElement {
  const caption = element('figcaption', {}, output.title);
  if (output.view === 'numbers') return element('figure', {}, caption, numbers(output.rows, output.count));
  const canvas = output.view === 'picture' ? picture(output.image) : plot(output.points, output.lanes);
  return element('figure', {}, caption, Object.assign(canvas, { role: 'img', ariaLabel: output.title }));
}
