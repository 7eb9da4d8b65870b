// One side of a connection in the game's protocol. A packet is decoded only if someone asks for its fields.
// minecraft-protocol's own client decodes ahead, and so cannot follow a proxy's changes of state.
const zlib = require('zlib')
const minecraftData = require('minecraft-data')
const { createSerializer, createDeserializer } = require('minecraft-protocol/src/transforms/serializer')
const [readVarInt, writeVarInt, sizeOfVarInt] = require('protodef').types.varint
const { MODERN } = require('../shared/version')

class ReadTimeout extends Error {}

function packetName (state, direction, id) {
  const [, [idField]] = minecraftData(MODERN).protocol[state][direction].types.packet
  const [, { mappings }] = idField.type
  return mappings['0x' + id.toString(16).padStart(2, '0')]
}

function withVarInt (number, bytes) {
  const prefix = Buffer.alloc(sizeOfVarInt(number))
  writeVarInt(number, prefix, 0)
  return Buffer.concat([prefix, bytes])
}

class Connection {
  // The two directions change state at different packets.
  reading = 'handshaking'
  writing = 'handshaking'
  compressionThreshold = -1
  #unread = Buffer.alloc(0)

  // isServer is true for a player's connection, and false for a backend's.
  constructor (socket, { isServer, readTimeout }) {
    this.socket = socket
    this.isServer = isServer
    this.chunks = socket[Symbol.asyncIterator]()
    if (readTimeout > 0) this.timer = setTimeout(() => socket.destroy(new ReadTimeout('read timed out')), readTimeout)
    socket.setNoDelay(true)
    // The reader gets the error.
    socket.on('error', () => {})
    socket.on('close', () => clearTimeout(this.timer))
  }

  enter (state) {
    this.reading = state
    this.writing = state
  }

  get closed () { return !this.socket.writable }

  // read throws once the connection has ended.
  async read () {
    const bytes = this.#inflate(await this.#readFrame())
    const state = this.reading
    return {
      bytes,
      state,
      name: packetName(state, this.isServer ? 'toServer' : 'toClient', readVarInt(bytes, 0).value),
      fields: () => createDeserializer({ version: MODERN, state, isServer: this.isServer }).parsePacketBuffer(bytes).data.params
    }
  }

  // expect returns the fields of the next packet, which must have this name.
  async expect (name) {
    const packet = await this.read()
    if (packet.name !== name) throw new Error(`expected the packet ${name}, and got ${packet.name}`)
    return packet.fields()
  }

  async #readFrame () {
    for (;;) {
      const hasLength = this.#unread.subarray(0, 3).some((byte) => byte < 0x80)
      if (!hasLength && this.#unread.length >= 3) throw new Error('Bad packet length')
      const length = hasLength && readVarInt(this.#unread, 0)
      if (length && this.#unread.length >= length.size + length.value) {
        const frame = this.#unread.subarray(length.size, length.size + length.value)
        this.#unread = this.#unread.subarray(length.size + length.value)
        this.timer?.refresh()
        return frame
      }
      const { value, done } = await this.chunks.next()
      if (done) throw new Error('The connection was closed')
      this.#unread = Buffer.concat([this.#unread, value])
    }
  }

  #inflate (frame) {
    if (this.compressionThreshold < 0) return frame
    const inflatedLength = readVarInt(frame, 0)
    const body = frame.subarray(inflatedLength.size)
    return inflatedLength.value === 0 ? body : zlib.inflateSync(body)
  }

  #deflate (bytes) {
    if (this.compressionThreshold < 0) return bytes
    if (bytes.length < this.compressionThreshold) return withVarInt(0, bytes)
    return withVarInt(bytes.length, zlib.deflateSync(bytes, { level: zlib.constants.Z_BEST_SPEED }))
  }

  write (name, params = {}) {
    const serializer = createSerializer({ version: MODERN, state: this.writing, isServer: this.isServer })
    this.writeBytes(serializer.createPacketBuffer({ name, params }))
  }

  writeBytes (bytes) {
    if (this.closed) return
    const frame = this.#deflate(bytes)
    this.socket.write(withVarInt(frame.length, frame))
  }

  close () { this.socket.destroySoon() }
}

module.exports = { Connection, ReadTimeout }
