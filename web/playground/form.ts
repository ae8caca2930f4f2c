// The form's rows for a kernel's arguments.

import type { Parameter, Signature } from '../dist/index.js';
import { element } from './dom.js';
import { pointeeOf } from './inputs.js';
import { ELEMENTS, FILLS, type Setting, type State, settingOf, VIEWS } from './state.js';

const FILL_NAMES = { zeros: 'zeros', index: '0, 1, 2…', random: 'random', list: 'a list', picture: 'the picture' };

/** Makes the controls of one row, each of which edits a field of its setting. */
class Row {
  readonly #parameter: Parameter;
  readonly #setting: Setting;

  constructor(parameter: Parameter, setting: Setting) {
    this.#parameter = parameter;
    this.#setting = setting;
  }

  #labelled(label: string, control: HTMLInputElement | HTMLSelectElement, field: keyof Setting): HTMLElement {
    control.ariaLabel = `${this.#parameter.name} ${label}`;
    control.addEventListener('input', () => Object.assign(this.#setting, { [field]: control.value }));
    return element('label', { className: `field ${field}` }, element('span', {}, label), control);
  }

  #input(label: string, field: 'text' | 'count', placeholder: string): HTMLElement {
    const input = element('input', {
      value: this.#setting[field],
      placeholder,
      spellcheck: false,
      autocomplete: 'off',
    });
    return this.#labelled(label, input, field);
  }

  #select(label: string, field: 'element' | 'fill' | 'view', choices: [string, string][], chosen: string): HTMLElement {
    const options = choices.map(([value, text]) => element('option', { value, selected: value === chosen }, text));
    return this.#labelled(label, element('select', {}, ...options), field);
  }

  controls(): HTMLElement[] {
    const [parameter, setting] = [this.#parameter, this.#setting];
    if (parameter.kind === 'local') return [this.#input('bytes', 'count', 'automatic')];
    if (parameter.kind === 'value') {
      return [this.#input('value', 'text', parameter.scalar ? 'a number, or frame' : '32-bit members, such as 1, 2.5')];
    }
    if (parameter.kind !== 'buffer') return [];
    const declared = pointeeOf(parameter, { ...setting, element: '' });
    const typeName = (name: string): string =>
      name === declared.element && declared.lanes > 1 ? name + declared.lanes : name;
    const types = ELEMENTS.map((name): [string, string] => [name === declared.element ? '' : name, typeName(name)]);
    return [
      this.#input('count', 'count', 'as the range'),
      this.#select('type', 'element', types, setting.element === declared.element ? '' : setting.element),
      this.#select(
        'starts as',
        'fill',
        Array.from(FILLS, (fill) => [fill, FILL_NAMES[fill]]),
        setting.fill,
      ),
      this.#select(
        'show as',
        'view',
        Array.from(VIEWS, (view) => [view, view]),
        setting.view,
      ),
      this.#input('list', 'text', '1, 2, 3, which repeat'),
    ];
  }
}

export function argumentRows(state: State, kernel: Signature): HTMLElement[] {
  return kernel.parameters.map((parameter) => {
    const heading = element(
      'div',
      { className: 'parameter' },
      element('b', {}, parameter.name),
      element('span', {}, parameter.typeName),
    );
    const controls = element(
      'div',
      { className: 'fields' },
      ...new Row(parameter, settingOf(state, parameter)).controls(),
    );
    return element('div', { className: `argument ${parameter.kind}` }, heading, controls);
  });
}
