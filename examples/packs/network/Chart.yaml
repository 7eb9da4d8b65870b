apiVersion: v2
name: network
description: A Velocity proxy in front of a lobby fleet and lasting worlds.
version: 0.1.0
