lobbies: 2
proxies: 2
worlds: []
motd: A Skerry network
worldMemory: 4Gi
worldStorage: 20Gi
