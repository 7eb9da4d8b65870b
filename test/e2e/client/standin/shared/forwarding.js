// How a proxy tells a server who a player is: Velocity's signed answer in the login, and BungeeCord's host name in the handshake.
const crypto = require('crypto')

const VELOCITY_CHANNEL = 'velocity:player_info'
const signatureLength = 32

const withDashes = (hex) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
const withoutDashes = (uuid) => uuid.replaceAll('-', '')
const signatureOf = (secret, data) => crypto.createHmac('sha256', secret).update(data).digest()

function offlineUUID (name) {
  const bytes = crypto.createHash('md5').update('OfflinePlayer:' + name).digest()
  bytes[6] = bytes[6] & 0x0f | 0x30
  bytes[8] = bytes[8] & 0x3f | 0x80
  return withDashes(bytes.toString('hex'))
}

// An address and a name are under 128 bytes, so the VarInt of their length is one byte.
const shortString = (text) => Buffer.concat([Buffer.from([Buffer.byteLength(text)]), Buffer.from(text)])

// signVelocity writes version 1 of the format, with no properties.
function signVelocity (secret, { address, uuid, name }) {
  const id = Buffer.from(withoutDashes(uuid), 'hex')
  const data = Buffer.concat([Buffer.from([1]), shortString(address), id, shortString(name), Buffer.from([0])])
  return Buffer.concat([signatureOf(secret, data), data])
}

// verifyVelocity returns null unless the secret has signed the answer.
function verifyVelocity (secret, answer) {
  const data = answer.subarray(signatureLength)
  if (!answer.subarray(0, signatureLength).equals(signatureOf(secret, data))) return null
  const uuidAt = 2 + data[1]
  const nameAt = uuidAt + 17
  return {
    address: data.toString('utf8', 2, uuidAt),
    uuid: withDashes(data.toString('hex', uuidAt, uuidAt + 16)),
    name: data.toString('utf8', nameAt, nameAt + data[nameAt - 1])
  }
}

const bungeeHost = (host, { address, uuid }) => [host, address, withoutDashes(uuid)].join('\0')

// parseBungeeHost returns null for a plain host name.
function parseBungeeHost (text) {
  const parts = text.split('\0')
  if (parts.length !== 3 && parts.length !== 4) return null
  return { host: parts[0], address: parts[1], uuid: withDashes(parts[2]) }
}

module.exports = { VELOCITY_CHANNEL, offlineUUID, signVelocity, verifyVelocity, bungeeHost, parseBungeeHost }
