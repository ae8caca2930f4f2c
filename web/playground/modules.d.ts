declare module '*.cl' {
  const text: string;
  export default text;
}
