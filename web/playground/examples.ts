// The examples, with their forms filled in.

import filter from './examples/filter.cl';
import mandelbrot from './examples/mandelbrot.cl';
import nbody from './examples/nbody.cl';
import ragged from './examples/ragged.cl';
import reduction from './examples/reduction.cl';

export const EXAMPLES = {
  Fractal: {
    source: mandelbrot,
    global: '640, 640',
    settings: {
      pixels: { view: 'picture' },
      center: { text: '-0.779, 0.1345' },
      zoom: { text: '450' },
      limit: { text: '400' },
    },
  },
  'Image filter': {
    source: filter,
    settings: { picture: { fill: 'picture', view: 'picture' }, painted: { view: 'picture' }, radius: { text: '5' } },
  },
  'N-body': {
    source: nbody,
    global: '2048',
    local: '64',
    settings: { bodies: { count: '4096', view: 'points' }, tile: {}, dt: { text: '0.008' }, frame: { text: 'frame' } },
  },
  Reduction: {
    source: reduction,
    global: '1024',
    local: '128',
    settings: {
      numbers: { count: '100000', fill: 'index' },
      total: { count: '1', element: 'ulong' },
      partial: {},
      count: { text: '100000' },
    },
  },
  'Ragged range': {
    source: ragged,
    options: '-cl-std=CL3.0',
    global: '500, 300',
    local: '16, 16',
    settings: { pixels: { view: 'picture' } },
  },
};
