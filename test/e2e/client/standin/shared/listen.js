// Opens a minecraft-protocol server's port, with or without PROXY headers.
const net = require('net')
const { once } = require('events')
const { Server } = require('minecraft-protocol')
const { readProxyHeader } = require('./proxyheader')

// Unopened is for createServer's option Server. It opens no port by itself, so that nobody can get round listen.
class Unopened extends Server {
  listen () {
    super.listen(0, '127.0.0.1')
    this.socketServer.once('listening', () => this.socketServer.close())
    this.socketServer.removeAllListeners('close')
  }
}

// listen sets playerAddress on each socket, and hands it to server. It resolves to the listener.
async function listen (server, { host, port, proxyProtocol }) {
  const listener = net.createServer(async (socket) => {
    socket.on('error', () => {})
    const peer = socket.remoteAddress?.replace(/^::ffff:/, '')
    try {
      const source = proxyProtocol ? await readProxyHeader(socket) : null
      socket.playerAddress = source ?? peer
    } catch {
      return socket.destroy()
    }
    server.socketServer.emit('connection', socket)
  })
  await once(listener.listen(Number(port), host || undefined), 'listening')
  return listener
}

module.exports = { listen, Unopened }
