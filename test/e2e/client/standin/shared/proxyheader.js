// The header of HAProxy's PROXY protocol, in both versions.
const signature = Buffer.from('\r\n\r\n\0\r\nQUIT\n', 'latin1')
const textStart = Buffer.from('PROXY ')

const mayStartWith = (bytes, start) => bytes.subarray(0, start.length).equals(start.subarray(0, bytes.length))

function parseText (bytes) {
  const end = bytes.indexOf('\r\n')
  if (end < 0) return undefined
  const [, family, address] = bytes.toString('latin1', 0, end).split(' ')
  return { length: end + 2, address: family === 'UNKNOWN' ? null : address }
}

function parseBinary (bytes) {
  if (bytes.length < 16) return undefined
  const length = 16 + bytes.readUInt16BE(14)
  if (bytes.length < length) return undefined
  const isLocal = (bytes[12] & 0x0f) === 0
  const family = bytes[13] >> 4
  if (isLocal || family === 0) return { length, address: null }
  if (family === 1) return { length, address: bytes.subarray(16, 20).join('.') }
  return { length, address: bytes.toString('hex', 16, 32).match(/.{4}/g).join(':') }
}

// parseProxyHeader returns undefined while bytes are missing.
function parseProxyHeader (bytes) {
  if (mayStartWith(bytes, signature)) return parseBinary(bytes)
  if (mayStartWith(bytes, textStart)) return parseText(bytes)
  throw new Error('the connection does not begin with a PROXY header')
}

// readProxyHeader resolves to the source's address, or to null if the header names none. What follows stays in the socket.
function readProxyHeader (socket) {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0)
    const onReadable = () => {
      bytes = Buffer.concat([bytes, socket.read() ?? Buffer.alloc(0)])
      try {
        const header = parseProxyHeader(bytes)
        if (!header) return
        socket.off('readable', onReadable)
        socket.unshift(bytes.subarray(header.length))
        resolve(header.address)
      } catch (error) {
        reject(error)
      }
    }
    socket.on('readable', onReadable)
    socket.once('close', () => reject(new Error('the connection ended before its PROXY header')))
  })
}

// localHeader is what a health check sends.
const localHeader = Buffer.concat([signature, Buffer.from([0x20, 0, 0, 0])])

module.exports = { readProxyHeader, localHeader }
