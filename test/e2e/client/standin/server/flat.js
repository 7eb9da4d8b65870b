// The world's generator: one layer of stone, and no light. flying-squid's own flat world costs a hundred times as much.
const { Vec3 } = require('vec3')

const groundLevel = 4

module.exports = function ({ registry }) {
  const Chunk = require('prismarine-chunk')(registry)
  const stone = registry.blocksByName.stone.defaultState
  return () => {
    const chunk = new Chunk()
    for (let x = 0; x < 16; x++) {
      for (let z = 0; z < 16; z++) chunk.setBlockStateId(new Vec3(x, groundLevel, z), stone)
    }
    return chunk
  }
}

module.exports.spawnPoint = () => new Vec3(4, groundLevel + 1, 4)
