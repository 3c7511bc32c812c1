// Calls one RPC with a client built from the .proto files alone, and prints the answer.
// Usage: node node_client.js PROTO_FOLDER ADDRESS SERVICE/METHOD < REQUEST
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const [folder, address, rpc] = process.argv.slice(2);
const [service, method] = rpc.split("/");
const files = ["tag", "item", "model"].map((name) => `tagindex/v1/${name}_service.proto`);
const definition = loader.loadSync(files, { includeDirs: [folder], keepCase: true });
const Client = grpc.loadPackageDefinition(definition).tagindex.v1[service];
const client = new Client(address, grpc.credentials.createInsecure());

client[method](JSON.parse(require("fs").readFileSync(0)), (error, answer) => {
  if (error) throw error;
  console.log(JSON.stringify(answer));
  client.close();
});
