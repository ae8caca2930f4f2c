// The picture that kernels can read: the user's own, which stays in this browser, or one that is drawn here.

import { contextOf, element } from './dom.js';

const LONGEST_SIDE = 1024;
const STORE = 'vulcl-playground';
const KEY = 'picture';

export interface Picture {
  name: string;
  pixels: ImageData;
}

/** Hills at dusk, with grain for a filter to work on. */
export function samplePicture(): Picture {
  const [width, height] = [600, 400];
  const context = contextOf(element('canvas', { width, height }));
  const sky = context.createLinearGradient(0, 0, 0, 280);
  for (const [index, colour] of ['#27306e', '#b4547a', '#ffc27a'].entries()) sky.addColorStop(index / 2, colour);
  context.fillStyle = sky;
  context.fillRect(0, 0, width, height);
  context.fillStyle = '#fff3cf';
  context.arc(410, 185, 42, 0, 2 * Math.PI);
  context.fill();
  for (const [layer, colour] of ['#96577f', '#62406f', '#39305a', '#1c1e3a'].entries()) {
    context.beginPath();
    context.moveTo(0, height);
    for (let x = 0; x <= width; x += 2) {
      const ridge = [1, 2.3, 5.1, 13.7].reduce(
        (sum, rate) => sum + Math.sin((x * rate) / 70 + layer * rate * 2) / rate,
        0,
      );
      context.lineTo(x, 215 + 45 * layer + 22 * ridge);
    }
    context.lineTo(width, height);
    context.fillStyle = colour;
    context.fill();
  }
  const pixels = context.getImageData(0, 0, width, height);
  for (const [index, value] of pixels.data.entries()) {
    if (index % 4 < 3) pixels.data[index] = value + 36 * ((Math.sin(index * 12.9898) * 43758.5453) % 1);
  }
  return { name: 'a sample', pixels };
}

export async function decodePicture(file: Blob, name: string): Promise<Picture> {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
  const context = contextOf(element('canvas', { width, height }));
  context.drawImage(bitmap, 0, 0, width, height);
  return { name, pixels: context.getImageData(0, 0, width, height) };
}

/** For the next visit. */
export async function keepPicture(file: File): Promise<void> {
  const headers = { 'file-name': encodeURIComponent(file.name) };
  await (await caches.open(STORE)).put(KEY, new Response(file, { headers }));
}

export async function keptPicture(): Promise<Picture | undefined> {
  const response = await (await caches.open(STORE)).match(KEY);
  return response && decodePicture(await response.blob(), decodeURIComponent(response.headers.get('file-name') ?? ''));
}
