/** The bundler and the test runner both load `.avsc` files as JSON. */
declare module "*.avsc" {
  const schema: { name: string };
  export default schema;
}
