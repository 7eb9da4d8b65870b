// An RCON server. Like the game's, it takes each read for one whole packet, and answers in parts of 4096 bytes.
const net = require('net')

const kinds = { answer: 0, command: 2, loginAnswer: 2, login: 3 }
const maxPart = 4096

function packet (id, kind, body = Buffer.alloc(0)) {
  const bytes = Buffer.alloc(body.length + 14)
  bytes.writeInt32LE(body.length + 10, 0)
  bytes.writeInt32LE(id, 4)
  bytes.writeInt32LE(kind, 8)
  body.copy(bytes, 12)
  return bytes
}

function writeAnswer (socket, id, text) {
  const body = Buffer.from(text)
  for (let at = 0; at === 0 || at < body.length; at += maxPart) {
    socket.write(packet(id, kinds.answer, body.subarray(at, at + maxPart)))
  }
}

async function converse (socket, password, run) {
  let admitted = false
  for await (const request of socket) {
    if (request.length < 14 || request.readInt32LE(0) !== request.length - 4) return
    const id = request.readInt32LE(4)
    const kind = request.readInt32LE(8)
    const body = request.toString('utf8', 12, request.length - 2)
    if (kind === kinds.login) admitted = body === password
    if (kind === kinds.login || !admitted) {
      socket.write(packet(admitted ? id : -1, kinds.loginAnswer))
    } else {
      writeAnswer(socket, id, kind === kinds.command ? await run(body) : 'Unknown request ' + kind.toString(16))
    }
  }
}

// serveRcon answers each command with what run resolves to. Without a host, it listens on all addresses.
function serveRcon (port, password, run, host) {
  const server = net.createServer((socket) => {
    socket.on('error', () => {})
    converse(socket, password, run).catch((error) => console.log('RCON connection ended: ' + error.message))
  })
  return server.listen(Number(port), host)
}

module.exports = { serveRcon }
