// The source's editor, and the listings' viewer.

import { cpp } from '@codemirror/lang-cpp';
import { HighlightStyle, indentUnit, syntaxHighlighting } from '@codemirror/language';
import { lintGutter, type Diagnostic as Mark, setDiagnostics } from '@codemirror/lint';
import { EditorState, type Extension, Prec, type Text } from '@codemirror/state';
import { Decoration, EditorView, keymap, lineNumbers, MatchDecorator, ViewPlugin } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { basicSetup } from 'codemirror';
import type { Diagnostic } from '../dist/index.js';

const COLOURS = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.comment, class: 'comment' },
    { tag: [tags.keyword, tags.processingInstruction], class: 'keyword' },
    { tag: tags.typeName, class: 'type' },
    { tag: [tags.number, tags.string, tags.bool], class: 'literal' },
  ]),
);

/** Gives a class to each match, by the name of the group that matched. */
function colourWords(regexp: RegExp): Extension {
  const decorator = new MatchDecorator({
    regexp,
    decoration: ({ groups = {} }) => Decoration.mark({ class: Object.keys(groups).find((name) => groups[name]) ?? '' }),
  });
  const plugin = ViewPlugin.define(
    (view) => ({
      marks: decorator.createDeco(view),
      update(change): void {
        this.marks = decorator.updateDeco(change, this.marks);
      },
    }),
    { decorations: ({ marks }) => marks },
  );
  return Prec.highest(plugin);
}

/** What C's grammar does not know. */
const OPENCL_WORDS =
  /(?<comment>\/\/.*)|\b(?:(?<keyword>(?:__)?(?:kernel|global|local|constant|private))|(?<type>(?:u?(?:char|short|int|long)|float)(?:2|3|4|8|16)?|void))\b/g;
const LISTING_WORDS =
  /(?<comment>\/\/.*|^;.*)|\b(?:(?<keyword>fn|let|var|if|else|loop|switch|case|default|break|continue|return|struct|Op[A-Z]\w+)|(?<type>[iuf](?:8|16|32|64)|bool|vec\d|array|atomic)|(?<literal>\d[\w.]*))\b/g;

function replaceText(view: EditorView, text: string): void {
  if (view.state.doc.toString() !== text)
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
}

/** The word at a diagnostic's place, or its whole line if it has no column. */
function extent(doc: Text, number: number, column: number | undefined): { from: number; to: number } {
  const line = doc.line(Math.max(1, Math.min(number, doc.lines)));
  if (column === undefined) return { from: line.to - line.text.trimStart().length, to: line.to };
  const before = new TextDecoder().decode(new TextEncoder().encode(line.text).subarray(0, column - 1)).length;
  const word = /^(\w+|.?)/.exec(line.text.slice(before))?.[0] ?? '';
  return { from: line.from + before, to: line.from + before + word.length };
}

export class Editor {
  readonly #view: EditorView;

  constructor(parent: HTMLElement, onChange: (source: string) => void) {
    const extensions = [
      // The page runs the kernel on this key.
      Prec.highest(keymap.of([{ key: 'Mod-Enter', run: () => true }])),
      basicSetup,
      cpp(),
      COLOURS,
      colourWords(OPENCL_WORDS),
      lintGutter(),
      indentUnit.of('    '),
      EditorView.contentAttributes.of({ 'aria-label': 'OpenCL C source' }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
    ];
    this.#view = new EditorView({ parent, extensions });
  }

  set source(text: string) {
    replaceText(this.#view, text);
  }

  mark(diagnostics: Diagnostic[]): void {
    const { state } = this.#view;
    const marks = diagnostics.flatMap(({ line, column, severity, message }): Mark[] => {
      if (line === undefined) return [];
      return [{ ...extent(state.doc, line, column), severity: severity === 'note' ? 'info' : severity, message }];
    });
    this.#view.dispatch(setDiagnostics(state, marks));
  }

  goTo(line: number, column: number | undefined): void {
    this.#view.dispatch({
      selection: { anchor: extent(this.#view.state.doc, line, column).from },
      scrollIntoView: true,
    });
    this.#view.focus();
  }
}

/** Gives the function that sets its text. */
export function makeViewer(parent: HTMLElement): (text: string) => void {
  const label = EditorView.contentAttributes.of({ 'aria-label': 'Compiled kernel' });
  const view = new EditorView({
    parent,
    extensions: [lineNumbers(), colourWords(LISTING_WORDS), EditorState.readOnly.of(true), label],
  });
  return (text) => replaceText(view, text);
}
