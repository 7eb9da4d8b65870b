// Versions of the game.
const MODERN = '1.21.4'

// isBefore compares releases. A word such as LATEST is before none.
const isBefore = (version, release) => /^\d/.test(version) && version.localeCompare(release, 'en', { numeric: true }) < 0

// gameVersion is the version that is spoken for wanted: that one if flying-squid has it and its data is installed.
function gameVersion (wanted) {
  if (!require('flying-squid/src/lib/version').testedVersions.includes(wanted)) return MODERN
  try {
    return require('minecraft-data')(wanted) ? wanted : MODERN
  } catch (error) {
    // The image leaves out the data of most versions.
    if (error.code === 'MODULE_NOT_FOUND') return MODERN
    throw error
  }
}

module.exports = { MODERN, isBefore, gameVersion }
