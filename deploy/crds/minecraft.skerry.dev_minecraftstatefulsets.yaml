apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: minecraftstatefulsets.minecraft.skerry.dev
spec:
  group: minecraft.skerry.dev
  names:
    categories:
    - skerry
    kind: MinecraftStatefulSet
    listKind: MinecraftStatefulSetList
    plural: minecraftstatefulsets
    shortNames:
    - mcsts
    singular: minecraftstatefulset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.ready
      name: Ready
      type: integer
    - jsonPath: .status.updated
      name: Updated
      type: integer
    - jsonPath: .status.playerCount
      name: Players
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="BedrockReady")].message
      name: Bedrock
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: MinecraftStatefulSet is a group of servers that keep their names
          and their worlds.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: MinecraftStatefulSetSpec asks for servers with lasting names
              and worlds.
            properties:
              domain:
                description: 'Domain gives each member a host name of its own: MEMBER.DOMAIN.'
                maxLength: 190
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*\.?$
                type: string
              hostnames:
                description: Hostnames makes the router send players who ask for one
                  of these names to any member that has room.
                items:
                  description: |-
                    Hostname is a name or an address that players type to reach a workload. "*.example.com" matches every
                    name below example.com, and "*" every name. The most exact match wins. Letter case and a trailing dot make no difference.
                  maxLength: 254
                  pattern: ^((\*|[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)(\.[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              minReadySeconds:
                description: MinReadySeconds is how long an updated member has to
                  be ready before the next is updated.
                format: int32
                minimum: 0
                type: integer
              persistentVolumeClaimRetentionPolicy:
                description: VolumeClaimRetentionPolicy says when the members' volume
                  claims are deleted.
                properties:
                  whenDeleted:
                    description: Retention says what becomes of a volume claim. Unset,
                      it is Retain.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  whenScaled:
                    description: Retention says what becomes of a volume claim. Unset,
                      it is Retain.
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
              replicas:
                default: 1
                description: Replicas is the number of members, which are named NAME-1,
                  NAME-2 and so on.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              share:
                description: Share is set by the hub, on the copies of a set whose
                  members are spread over clusters or have moved. Unset, all members
                  are here.
                properties:
                  members:
                    items:
                      description: SharedMember is a member that is on this cluster.
                      properties:
                        home:
                          description: Home becomes the member's spec.home.
                          properties:
                            epoch:
                              description: Epoch is the world's in its home. For a
                                target, it is the one that the world will have there.
                              format: int64
                              minimum: 1
                              type: integer
                            move:
                              description: Move is set for every role but Home.
                              properties:
                                bytesPerSecond:
                                  description: BytesPerSecond limits the source. Unset,
                                    there is no limit.
                                  format: int64
                                  minimum: 0
                                  type: integer
                                cancelled:
                                  description: Cancelled is true for a copy that is
                                    left behind without ever having had the world.
                                  type: boolean
                                final:
                                  description: Final is true once the bulk has been
                                    copied. The source then drains, stops, and sends
                                    the rest.
                                  type: boolean
                                id:
                                  description: ID is new for each attempt. A report
                                    with another ID is about an earlier one.
                                  maxLength: 64
                                  type: string
                                peerKey:
                                  description: PeerKey is the public key of the other
                                    side.
                                  maxLength: 128
                                  type: string
                                restoreFrom:
                                  description: RestoreFrom makes a target take the
                                    world from a backup, as its source is gone.
                                  properties:
                                    archive:
                                      description: Archive is a name that "skerry
                                        mc archives" lists, or the ID of a restic
                                        snapshot. Unset, it is the world's newest.
                                      maxLength: 1024
                                      type: string
                                    backup:
                                      description: Backup names a MinecraftBackup
                                        in the same namespace.
                                      maxLength: 253
                                      type: string
                                    confirmedFor:
                                      description: ConfirmedFor is the UID of the
                                        server that "skerry mc restore" was run for.
                                        That server restores the archive whatever
                                        its age.
                                      maxLength: 64
                                      type: string
                                    id:
                                      description: ID tells apart two restores from
                                        one source.
                                      maxLength: 64
                                      type: string
                                    insteadOf:
                                      description: InsteadOf names the world's newest
                                        archive, to restore an older one all the same.
                                        It stops counting once there is a newer one.
                                      maxLength: 1024
                                      type: string
                                    storage:
                                      description: Storage stands in for a MinecraftBackup
                                        that is gone, or was in another cluster.
                                      properties:
                                        restic:
                                          description: Restic makes the storage a
                                            restic repository, which is incremental
                                            and encrypted. Without it, each archive
                                            is a gzipped tar file.
                                          properties:
                                            image:
                                              description: Image has restic 0.18 or
                                                later on its PATH. Unset, it is restic/restic:0.18.1.
                                              maxLength: 512
                                              type: string
                                            passwordSecretRef:
                                              description: PasswordSecretRef names
                                                a Secret with the key RESTIC_PASSWORD.
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              type: object
                                            path:
                                              description: Path is the repository's
                                                folder in the storage. Unset, it is
                                                the top of the volume, or the bucket's
                                                prefix.
                                              maxLength: 512
                                              type: string
                                          required:
                                          - passwordSecretRef
                                          type: object
                                        s3:
                                          description: S3Storage is a bucket in S3
                                            or a compatible store.
                                          properties:
                                            bucket:
                                              maxLength: 63
                                              minLength: 3
                                              type: string
                                            credentialsSecretRef:
                                              description: CredentialsSecretRef names
                                                a Secret with the keys AWS_ACCESS_KEY_ID
                                                and AWS_SECRET_ACCESS_KEY, and ca.crt
                                                if the store has a private certificate
                                                authority.
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              type: object
                                            endpoint:
                                              description: 'Endpoint is the store''s
                                                URL, with no path: https://s3.example.com.'
                                              maxLength: 512
                                              pattern: ^https?://[^/@]+/?$
                                              type: string
                                            prefix:
                                              description: Prefix is a folder in the
                                                bucket.
                                              maxLength: 512
                                              type: string
                                            region:
                                              maxLength: 64
                                              type: string
                                          required:
                                          - bucket
                                          - credentialsSecretRef
                                          - endpoint
                                          type: object
                                        volume:
                                          description: VolumeStorage is a volume claim
                                            that the server's node can mount.
                                          properties:
                                            claimName:
                                              maxLength: 253
                                              minLength: 1
                                              type: string
                                          required:
                                          - claimName
                                          type: object
                                      type: object
                                      x-kubernetes-validations:
                                      - message: give either volume or s3
                                        rule: has(self.volume) != has(self.s3)
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give either backup or storage
                                    rule: has(self.backup) != has(self.storage)
                                routers:
                                  description: Routers are the addresses through which
                                    the source reaches the target, to be tried in
                                    turn.
                                  items:
                                    maxLength: 64
                                    type: string
                                  maxItems: 8
                                  type: array
                                  x-kubernetes-list-type: atomic
                                to:
                                  description: To names the target's cluster.
                                  maxLength: 63
                                  type: string
                              required:
                              - id
                              - to
                              type: object
                            recovered:
                              description: Recovered is a world's last recovery. A
                                later archive of an earlier epoch is of the copy that
                                was cut off, and is never the newest.
                              properties:
                                archiveTime:
                                  description: ArchiveTime is the time of the archive
                                    that it restored.
                                  format: date-time
                                  type: string
                                epoch:
                                  description: Epoch is the one that the recovery
                                    began.
                                  format: int64
                                  type: integer
                              required:
                              - archiveTime
                              - epoch
                              type: object
                            role:
                              description: WorldRole is what one cluster's copy of
                                a server is to the server's world.
                              enum:
                              - Home
                              - Source
                              - Target
                              - Arriving
                              - LeftBehind
                              type: string
                          required:
                          - epoch
                          - role
                          type: object
                        ordinal:
                          description: Ordinal is the number in its name.
                          format: int32
                          minimum: 1
                          type: integer
                      required:
                      - ordinal
                      type: object
                    maxItems: 10000
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              sleep:
                description: Sleep lets each member sleep by itself.
                properties:
                  idleTimeout:
                    description: IdleTimeout is how long the workload has to be ready
                      and empty. Unset, it is 10m.
                    maxLength: 18
                    pattern: ^([0-9]{1,5}[hms]){1,3}$
                    type: string
                  motd:
                    description: MOTD is shown in the server list while it sleeps.
                    maxLength: 256
                    type: string
                  startingMessage:
                    description: StartingMessage is shown to a player who could not
                      be held until it was ready.
                    maxLength: 256
                    type: string
                type: object
              stoppedMembers:
                description: StoppedMembers has the numbers of the members that drain
                  and stay down, with their worlds.
                items:
                  format: int32
                  type: integer
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              template:
                description: Template describes each member. After an edit they restart
                  one at a time, from the last, each once it is empty.
                properties:
                  metadata:
                    description: TemplateMetadata is copied to each server.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  spec:
                    description: MinecraftServerSpec describes one server, by a pod
                      template, the short form, or both.
                    properties:
                      backends:
                        description: |-
                          Backends gives a proxy its servers. Its server list, fallback order and forced hosts follow the workloads that are selected,
                          with no restart. Only adding or removing the whole field restarts the proxy.
                        items:
                          description: BackendGroup is some of the servers behind
                            a proxy.
                          properties:
                            fallback:
                              description: |-
                                Fallback has the proxy try these servers for a player who joins, or who loses their server. The order is that of the groups,
                                and then that of the names.
                              type: boolean
                            forcedHosts:
                              description: ForcedHosts sends a player who joins by
                                one of these names to these servers first.
                              items:
                                description: |-
                                  Hostname is a name or an address that players type to reach a workload. "*.example.com" matches every
                                  name below example.com, and "*" every name. The most exact match wins. Letter case and a trailing dot make no difference.
                                maxLength: 254
                                pattern: ^((\*|[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)(\.[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                                type: string
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                              x-kubernetes-validations:
                              - message: 'a proxy''s forced hosts are exact names:
                                  list each one'
                                rule: self.all(name, !name.contains('*'))
                            selector:
                              description: |-
                                Selector picks workloads of the proxy's namespace by their own labels. It takes only those with the configurationMode that
                                fits the proxy. A deployment, a claim and a single server are each listed under their name, and a stateful set by its members.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - selector
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      bedrock:
                        description: Bedrock adds Geyser and Floodgate, and gives
                          the workload a public UDP port for players of Bedrock Edition.
                          {} is enough.
                        properties:
                          floodgate:
                            description: Floodgate pins that plugin. Unset, the workload
                              takes the newest build once, and keeps it.
                            properties:
                              sha256:
                                description: SHA256 is a file's checksum, as sha256sum
                                  prints it.
                                maxLength: 64
                                pattern: ^[0-9a-fA-F]{64}$
                                type: string
                              url:
                                description: DownloadURL is an http or https address.
                                  No status or log shows more of it than its host.
                                maxLength: 2048
                                pattern: ^https?://[^\s/]\S*$
                                type: string
                              version:
                                description: Version is a version with its build's
                                  number, such as "2.9.1-b999".
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: 'a restart must change nothing: give a
                                    version with its build''s number, such as 2.9.1-b999'
                                  rule: self.matches('^[0-9]+([.][0-9]+)*-b[0-9]+$')
                            type: object
                            x-kubernetes-validations:
                            - message: give either version or url
                              rule: has(self.version) != has(self.url)
                            - message: pin a url with sha256, as sha256sum prints
                                it; a version needs none
                              rule: has(self.url) == has(self.sha256)
                          geyser:
                            description: Geyser pins that plugin. Unset, the workload
                              takes the newest build once, and keeps it.
                            properties:
                              sha256:
                                description: SHA256 is a file's checksum, as sha256sum
                                  prints it.
                                maxLength: 64
                                pattern: ^[0-9a-fA-F]{64}$
                                type: string
                              url:
                                description: DownloadURL is an http or https address.
                                  No status or log shows more of it than its host.
                                maxLength: 2048
                                pattern: ^https?://[^\s/]\S*$
                                type: string
                              version:
                                description: Version is a version with its build's
                                  number, such as "2.9.1-b999".
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: 'a restart must change nothing: give a
                                    version with its build''s number, such as 2.9.1-b999'
                                  rule: self.matches('^[0-9]+([.][0-9]+)*-b[0-9]+$')
                            type: object
                            x-kubernetes-validations:
                            - message: give either version or url
                              rule: has(self.version) != has(self.url)
                            - message: pin a url with sha256, as sha256sum prints
                                it; a version needs none
                              rule: has(self.url) == has(self.sha256)
                          ip:
                            description: IP asks for one IPv4 address. Unset, any
                              free one is taken.
                            maxLength: 15
                            pattern: ^((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])$
                            type: string
                          pool:
                            description: Pool limits the choice of addresses to one
                              AddressPool.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          port:
                            description: Port is the UDP port that players type. Unset,
                              it is 19132.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          serviceType:
                            description: ServiceType is Public, the default, for an
                              address of the hub. LoadBalancer and NodePort need no
                              hub.
                            enum:
                            - Public
                            - LoadBalancer
                            - NodePort
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: 'pool names one of the hub''s pools: leave it out,
                            or leave serviceType out'
                          rule: '!has(self.pool) || !has(self.serviceType) || self.serviceType
                            == ''Public'''
                        - message: 'serviceType NodePort uses the nodes'' addresses:
                            leave ip out, and set port to a free node port, such as
                            30132'
                          rule: '!has(self.serviceType) || self.serviceType != ''NodePort''
                            || has(self.port) && !has(self.ip)'
                      configDir:
                        description: ConfigDir is the game's working folder. Unset,
                          it is /data, or /server for a proxy.
                        maxLength: 256
                        pattern: ^/[^/]
                        type: string
                      configurationMode:
                        description: ConfigurationMode sets up player forwarding in
                          ConfigDir before each start, and keeps all other settings.
                        enum:
                        - BUNGEECORD
                        - VELOCITY
                        - PAPER_VELOCITY
                        - SPIGOT_BUNGEECORD
                        type: string
                      container:
                        description: Container names the game container. It is needed
                          when the pod has more than one.
                        maxLength: 63
                        type: string
                      datapacks:
                        description: Datapacks are kept as datapacks/NAME.zip in the
                          world. One that is dropped from the list is deleted.
                        items:
                          description: 'Download is one pinned file: a url with its
                            sha256, or a Modrinth project with its version.'
                          properties:
                            modrinth:
                              description: Modrinth is a project on modrinth.com.
                                What it depends on needs entries of its own.
                              maxLength: 96
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            name:
                              description: Name is the file's, without its ending.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            sha256:
                              description: SHA256 is a file's checksum, as sha256sum
                                prints it.
                              maxLength: 64
                              pattern: ^[0-9a-fA-F]{64}$
                              type: string
                            url:
                              description: DownloadURL is an http or https address.
                                No status or log shows more of it than its host.
                              maxLength: 2048
                              pattern: ^https?://[^\s/]\S*$
                              type: string
                            version:
                              description: Version is the number or the ID of one
                                of that project's versions.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: 'a restart must change nothing: give the
                                  number or the ID of one version'
                                rule: '!(self.lowerAscii() in [''latest'', ''release'',
                                  ''beta'', ''alpha''])'
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: give either url or modrinth
                            rule: has(self.url) != has(self.modrinth)
                          - message: pin a url with sha256, as sha256sum prints it,
                              and not with version
                            rule: '!has(self.url) || has(self.sha256) && !has(self.version)'
                          - message: pin a Modrinth project with version, and not
                              with sha256
                            rule: '!has(self.modrinth) || has(self.version) && !has(self.sha256)'
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      drainMessage:
                        description: DrainMessage is what its players are told.
                        maxLength: 200
                        type: string
                      drainSettle:
                        description: 'DrainSettle is how long it waits even if it
                          looks empty: a player who came past the router is not counted
                          while logging in. Unset, it is 15s.'
                        maxLength: 18
                        pattern: ^([0-9]{1,5}[hms]){1,3}$
                        type: string
                      drainTimeout:
                        description: DrainTimeout is how long a server that is to
                          stop waits for its players. Unset, it waits until they have
                          left.
                        maxLength: 18
                        pattern: ^([0-9]{1,5}[hms]){1,3}$
                        type: string
                      drainTransferTo:
                        description: |-
                          DrainTransferTo is the workload's address as players type it, HOST or HOST:PORT. A draining game of 1.20.5 or later sends its
                          players there once the workload's other servers have room. The router lets transferred players into a server that has this field.
                        maxLength: 259
                        pattern: ^[A-Za-z0-9_]([-.A-Za-z0-9_]*[A-Za-z0-9_])?(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$
                        type: string
                      eula:
                        description: EULA accepts the Minecraft End User License Agreement.
                        type: boolean
                      files:
                        description: Files are written before each pod starts, with
                          Skerry's settings on top. One that is dropped from the list
                          is deleted.
                        items:
                          description: ConfigFile is a text file in the game's working
                            folder.
                          properties:
                            path:
                              description: Path is from that folder, such as "plugins/LuckPerms/config.yml".
                                No part of it begins with a dot.
                              maxLength: 200
                              pattern: ^\w[-+.\w]*(/\w[-+.\w]*)*$
                              type: string
                              x-kubernetes-validations:
                              - message: set the keys of server.properties in properties
                                rule: self != 'server.properties'
                              - message: 'this file has a field of its own: use eula,
                                  configurationMode, whitelist or ops'
                                rule: '!(self in [''eula.txt'', ''forwarding.secret'',
                                  ''whitelist.json'', ''ops.json''])'
                            text:
                              description: Text is the file's content. ${CFG_NAME}
                                in it stands for that variable of the game's container.
                              maxLength: 65536
                              type: string
                          required:
                          - path
                          - text
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                        x-kubernetes-validations:
                        - message: 'files can hold 65536 characters in all: mount
                            larger ones under /config'
                          rule: self.map(file, size(file.text)).sum() <= 65536
                      formerModpack:
                        description: |-
                          FormerModpack names a pack that a lasting world has been played with, and lets it start without that.
                          The pack's files are deleted, and the world loses the blocks and items of its mods.
                        maxLength: 96
                        pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                        type: string
                      forwardingMod:
                        description: |-
                          ForwardingMod says that a mod, a plugin or a custom jar does for this server what ConfigurationMode and ProxyProtocol ask for.
                          Without it, they are refused for a type or a version that cannot use them. An edit restarts nothing.
                        type: boolean
                      home:
                        description: Home is set by the hub, on the copies of a server
                          whose world has moved or is moving. An edit restarts nothing.
                        properties:
                          epoch:
                            description: Epoch is the world's in its home. For a target,
                              it is the one that the world will have there.
                            format: int64
                            minimum: 1
                            type: integer
                          move:
                            description: Move is set for every role but Home.
                            properties:
                              bytesPerSecond:
                                description: BytesPerSecond limits the source. Unset,
                                  there is no limit.
                                format: int64
                                minimum: 0
                                type: integer
                              cancelled:
                                description: Cancelled is true for a copy that is
                                  left behind without ever having had the world.
                                type: boolean
                              final:
                                description: Final is true once the bulk has been
                                  copied. The source then drains, stops, and sends
                                  the rest.
                                type: boolean
                              id:
                                description: ID is new for each attempt. A report
                                  with another ID is about an earlier one.
                                maxLength: 64
                                type: string
                              peerKey:
                                description: PeerKey is the public key of the other
                                  side.
                                maxLength: 128
                                type: string
                              restoreFrom:
                                description: RestoreFrom makes a target take the world
                                  from a backup, as its source is gone.
                                properties:
                                  archive:
                                    description: Archive is a name that "skerry mc
                                      archives" lists, or the ID of a restic snapshot.
                                      Unset, it is the world's newest.
                                    maxLength: 1024
                                    type: string
                                  backup:
                                    description: Backup names a MinecraftBackup in
                                      the same namespace.
                                    maxLength: 253
                                    type: string
                                  confirmedFor:
                                    description: ConfirmedFor is the UID of the server
                                      that "skerry mc restore" was run for. That server
                                      restores the archive whatever its age.
                                    maxLength: 64
                                    type: string
                                  id:
                                    description: ID tells apart two restores from
                                      one source.
                                    maxLength: 64
                                    type: string
                                  insteadOf:
                                    description: InsteadOf names the world's newest
                                      archive, to restore an older one all the same.
                                      It stops counting once there is a newer one.
                                    maxLength: 1024
                                    type: string
                                  storage:
                                    description: Storage stands in for a MinecraftBackup
                                      that is gone, or was in another cluster.
                                    properties:
                                      restic:
                                        description: Restic makes the storage a restic
                                          repository, which is incremental and encrypted.
                                          Without it, each archive is a gzipped tar
                                          file.
                                        properties:
                                          image:
                                            description: Image has restic 0.18 or
                                              later on its PATH. Unset, it is restic/restic:0.18.1.
                                            maxLength: 512
                                            type: string
                                          passwordSecretRef:
                                            description: PasswordSecretRef names a
                                              Secret with the key RESTIC_PASSWORD.
                                            properties:
                                              name:
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          path:
                                            description: Path is the repository's
                                              folder in the storage. Unset, it is
                                              the top of the volume, or the bucket's
                                              prefix.
                                            maxLength: 512
                                            type: string
                                        required:
                                        - passwordSecretRef
                                        type: object
                                      s3:
                                        description: S3Storage is a bucket in S3 or
                                          a compatible store.
                                        properties:
                                          bucket:
                                            maxLength: 63
                                            minLength: 3
                                            type: string
                                          credentialsSecretRef:
                                            description: CredentialsSecretRef names
                                              a Secret with the keys AWS_ACCESS_KEY_ID
                                              and AWS_SECRET_ACCESS_KEY, and ca.crt
                                              if the store has a private certificate
                                              authority.
                                            properties:
                                              name:
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          endpoint:
                                            description: 'Endpoint is the store''s
                                              URL, with no path: https://s3.example.com.'
                                            maxLength: 512
                                            pattern: ^https?://[^/@]+/?$
                                            type: string
                                          prefix:
                                            description: Prefix is a folder in the
                                              bucket.
                                            maxLength: 512
                                            type: string
                                          region:
                                            maxLength: 64
                                            type: string
                                        required:
                                        - bucket
                                        - credentialsSecretRef
                                        - endpoint
                                        type: object
                                      volume:
                                        description: VolumeStorage is a volume claim
                                          that the server's node can mount.
                                        properties:
                                          claimName:
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - claimName
                                        type: object
                                    type: object
                                    x-kubernetes-validations:
                                    - message: give either volume or s3
                                      rule: has(self.volume) != has(self.s3)
                                type: object
                                x-kubernetes-validations:
                                - message: give either backup or storage
                                  rule: has(self.backup) != has(self.storage)
                              routers:
                                description: Routers are the addresses through which
                                  the source reaches the target, to be tried in turn.
                                items:
                                  maxLength: 64
                                  type: string
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: atomic
                              to:
                                description: To names the target's cluster.
                                maxLength: 63
                                type: string
                            required:
                            - id
                            - to
                            type: object
                          recovered:
                            description: Recovered is a world's last recovery. A later
                              archive of an earlier epoch is of the copy that was
                              cut off, and is never the newest.
                            properties:
                              archiveTime:
                                description: ArchiveTime is the time of the archive
                                  that it restored.
                                format: date-time
                                type: string
                              epoch:
                                description: Epoch is the one that the recovery began.
                                format: int64
                                type: integer
                            required:
                            - archiveTime
                            - epoch
                            type: object
                          role:
                            description: WorldRole is what one cluster's copy of a
                              server is to the server's world.
                            enum:
                            - Home
                            - Source
                            - Target
                            - Arriving
                            - LeftBehind
                            type: string
                        required:
                        - epoch
                        - role
                        type: object
                      hostnames:
                        description: Hostnames makes the router send players who ask
                          for one of these names to this server.
                        items:
                          description: |-
                            Hostname is a name or an address that players type to reach a workload. "*.example.com" matches every
                            name below example.com, and "*" every name. The most exact match wins. Letter case and a trailing dot make no difference.
                          maxLength: 254
                          pattern: ^((\*|[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)(\.[A-Za-z0-9_]([-A-Za-z0-9_]*[A-Za-z0-9_])?)*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      maxPlayers:
                        description: |-
                          MaxPlayers is how many players the router sends here. It is passed to the game as
                          MAX_PLAYERS. Unset, the limit is the one that the server reports.
                        format: int32
                        minimum: 0
                        type: integer
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is the Java heap. The container gets more.
                          Unset, it is 1Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      modpack:
                        description: Modpack is installed by the image, with its mod
                          loader.
                        properties:
                          curseForge:
                            description: CurseForge is a pack on curseforge.com.
                            maxLength: 96
                            pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                            type: string
                          modrinth:
                            description: Modrinth is a pack on modrinth.com.
                            maxLength: 96
                            pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                            type: string
                          version:
                            description: Version is a version's number or ID on Modrinth,
                              or a file's ID on CurseForge, in quotes.
                            maxLength: 64
                            pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                            type: string
                            x-kubernetes-validations:
                            - message: 'a restart must change nothing: give the number
                                or the ID of one version'
                              rule: '!(self.lowerAscii() in [''latest'', ''release'',
                                ''beta'', ''alpha''])'
                        type: object
                        x-kubernetes-validations:
                        - message: give either modrinth or curseForge
                          rule: has(self.modrinth) != has(self.curseForge)
                        - message: pin the modpack with version, or a restart could
                            upgrade the world
                          rule: has(self.version)
                        - message: 'the version of a CurseForge pack is its file''s
                            ID: the number at the end of the file''s address'
                          rule: '!has(self.curseForge) || !has(self.version) || self.version.matches(''^[0-9]+$'')'
                      mods:
                        description: Mods are kept as mods/NAME.jar. One that is dropped
                          from the list is deleted.
                        items:
                          description: 'Download is one pinned file: a url with its
                            sha256, or a Modrinth project with its version.'
                          properties:
                            modrinth:
                              description: Modrinth is a project on modrinth.com.
                                What it depends on needs entries of its own.
                              maxLength: 96
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            name:
                              description: Name is the file's, without its ending.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            sha256:
                              description: SHA256 is a file's checksum, as sha256sum
                                prints it.
                              maxLength: 64
                              pattern: ^[0-9a-fA-F]{64}$
                              type: string
                            url:
                              description: DownloadURL is an http or https address.
                                No status or log shows more of it than its host.
                              maxLength: 2048
                              pattern: ^https?://[^\s/]\S*$
                              type: string
                            version:
                              description: Version is the number or the ID of one
                                of that project's versions.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: 'a restart must change nothing: give the
                                  number or the ID of one version'
                                rule: '!(self.lowerAscii() in [''latest'', ''release'',
                                  ''beta'', ''alpha''])'
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: give either url or modrinth
                            rule: has(self.url) != has(self.modrinth)
                          - message: pin a url with sha256, as sha256sum prints it,
                              and not with version
                            rule: '!has(self.url) || has(self.sha256) && !has(self.version)'
                          - message: pin a Modrinth project with version, and not
                              with sha256
                            rule: '!has(self.modrinth) || has(self.version) && !has(self.sha256)'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      openToAll:
                        description: OpenToAll turns the game's whitelist off. Nothing
                          else does.
                        type: boolean
                      ops:
                        description: Ops are made operators. The game lets an operator
                          in without a place on the whitelist.
                        items:
                          description: PlayerName is a Java player's name, or a Bedrock
                            player's with Floodgate's "." before it. Names that differ
                            only in letter case are one.
                          maxLength: 17
                          pattern: ^\.?[A-Za-z0-9_]{1,16}$
                          type: string
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      plugins:
                        description: Plugins are kept as plugins/NAME.jar. One that
                          is dropped from the list is deleted, and its data stays.
                        items:
                          description: 'Download is one pinned file: a url with its
                            sha256, or a Modrinth project with its version.'
                          properties:
                            modrinth:
                              description: Modrinth is a project on modrinth.com.
                                What it depends on needs entries of its own.
                              maxLength: 96
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            name:
                              description: Name is the file's, without its ending.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                            sha256:
                              description: SHA256 is a file's checksum, as sha256sum
                                prints it.
                              maxLength: 64
                              pattern: ^[0-9a-fA-F]{64}$
                              type: string
                            url:
                              description: DownloadURL is an http or https address.
                                No status or log shows more of it than its host.
                              maxLength: 2048
                              pattern: ^https?://[^\s/]\S*$
                              type: string
                            version:
                              description: Version is the number or the ID of one
                                of that project's versions.
                              maxLength: 64
                              pattern: ^[A-Za-z0-9][-+._A-Za-z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: 'a restart must change nothing: give the
                                  number or the ID of one version'
                                rule: '!(self.lowerAscii() in [''latest'', ''release'',
                                  ''beta'', ''alpha''])'
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: give either url or modrinth
                            rule: has(self.url) != has(self.modrinth)
                          - message: pin a url with sha256, as sha256sum prints it,
                              and not with version
                            rule: '!has(self.url) || has(self.sha256) && !has(self.version)'
                          - message: pin a Modrinth project with version, and not
                              with sha256
                            rule: '!has(self.modrinth) || has(self.version) && !has(self.sha256)'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      properties:
                        additionalProperties:
                          description: PropertyValue is a value in server.properties.
                          maxLength: 4096
                          pattern: ^[^\r\n]*$
                          type: string
                        description: Properties go into server.properties.
                        maxProperties: 128
                        type: object
                      proxyProtocol:
                        description: ProxyProtocol makes every connection from the
                          router, and every ping, begin with a PROXY header.
                        type: boolean
                      restoreFrom:
                        description: RestoreFrom replaces the world with a backup,
                          once. It can be set on a new or a stopped server. An archive
                          that is not the world's newest needs insteadOf.
                        properties:
                          archive:
                            description: Archive is a name that "skerry mc archives"
                              lists, or the ID of a restic snapshot. Unset, it is
                              the world's newest.
                            maxLength: 1024
                            type: string
                          backup:
                            description: Backup names a MinecraftBackup in the same
                              namespace.
                            maxLength: 253
                            type: string
                          confirmedFor:
                            description: ConfirmedFor is the UID of the server that
                              "skerry mc restore" was run for. That server restores
                              the archive whatever its age.
                            maxLength: 64
                            type: string
                          id:
                            description: ID tells apart two restores from one source.
                            maxLength: 64
                            type: string
                          insteadOf:
                            description: InsteadOf names the world's newest archive,
                              to restore an older one all the same. It stops counting
                              once there is a newer one.
                            maxLength: 1024
                            type: string
                          storage:
                            description: Storage stands in for a MinecraftBackup that
                              is gone, or was in another cluster.
                            properties:
                              restic:
                                description: Restic makes the storage a restic repository,
                                  which is incremental and encrypted. Without it,
                                  each archive is a gzipped tar file.
                                properties:
                                  image:
                                    description: Image has restic 0.18 or later on
                                      its PATH. Unset, it is restic/restic:0.18.1.
                                    maxLength: 512
                                    type: string
                                  passwordSecretRef:
                                    description: PasswordSecretRef names a Secret
                                      with the key RESTIC_PASSWORD.
                                    properties:
                                      name:
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  path:
                                    description: Path is the repository's folder in
                                      the storage. Unset, it is the top of the volume,
                                      or the bucket's prefix.
                                    maxLength: 512
                                    type: string
                                required:
                                - passwordSecretRef
                                type: object
                              s3:
                                description: S3Storage is a bucket in S3 or a compatible
                                  store.
                                properties:
                                  bucket:
                                    maxLength: 63
                                    minLength: 3
                                    type: string
                                  credentialsSecretRef:
                                    description: CredentialsSecretRef names a Secret
                                      with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                                      and ca.crt if the store has a private certificate
                                      authority.
                                    properties:
                                      name:
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  endpoint:
                                    description: 'Endpoint is the store''s URL, with
                                      no path: https://s3.example.com.'
                                    maxLength: 512
                                    pattern: ^https?://[^/@]+/?$
                                    type: string
                                  prefix:
                                    description: Prefix is a folder in the bucket.
                                    maxLength: 512
                                    type: string
                                  region:
                                    maxLength: 64
                                    type: string
                                required:
                                - bucket
                                - credentialsSecretRef
                                - endpoint
                                type: object
                              volume:
                                description: VolumeStorage is a volume claim that
                                  the server's node can mount.
                                properties:
                                  claimName:
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - claimName
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give either volume or s3
                              rule: has(self.volume) != has(self.s3)
                        type: object
                        x-kubernetes-validations:
                        - message: give either backup or storage
                          rule: has(self.backup) != has(self.storage)
                      serverType:
                        description: ServerType says whether this is a game server
                          or a proxy. A proxy gets no RCON, and keeps its files in
                          /server.
                        enum:
                        - SERVER
                        - PROXY
                        type: string
                      sleep:
                        description: Sleep stops an idle workload's servers. The router
                          then answers list pings for it, and a join wakes it.
                        properties:
                          idleTimeout:
                            description: IdleTimeout is how long the workload has
                              to be ready and empty. Unset, it is 10m.
                            maxLength: 18
                            pattern: ^([0-9]{1,5}[hms]){1,3}$
                            type: string
                          motd:
                            description: MOTD is shown in the server list while it
                              sleeps.
                            maxLength: 256
                            type: string
                          startingMessage:
                            description: StartingMessage is shown to a player who
                              could not be held until it was ready.
                            maxLength: 256
                            type: string
                        type: object
                      stopped:
                        description: Stopped drains the server and keeps it down,
                          with its world.
                        type: boolean
                      storage:
                        description: Storage keeps the working folder on a volume
                          claim. A short-form game server that is in no set has one
                          by default.
                        properties:
                          size:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Size is 5Gi if unset.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          storageClassName:
                            maxLength: 253
                            type: string
                        type: object
                      template:
                        description: |-
                          Template is the server's pod. The short form fills in what it leaves out. The game port is the
                          container port named "minecraft", else the value of SERVER_PORT, else 25565.
                        properties:
                          metadata:
                            description: |-
                              Standard object's metadata.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              finalizers:
                                items:
                                  type: string
                                type: array
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              namespace:
                                type: string
                            type: object
                          spec:
                            description: |-
                              Specification of the desired behavior of the pod.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#spec-and-status
                            properties:
                              activeDeadlineSeconds:
                                format: int64
                                type: integer
                              affinity:
                                properties:
                                  nodeAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            preference:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchFields:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - preference
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        properties:
                                          nodeSelectorTerms:
                                            items:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchFields:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - nodeSelectorTerms
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                  podAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            podAffinityTerm:
                                              properties:
                                                labelSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                matchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                mismatchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                namespaceSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                namespaces:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                topologyKey:
                                                  type: string
                                              required:
                                              - topologyKey
                                              type: object
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - podAffinityTerm
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            labelSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            matchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            mismatchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            namespaceSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            namespaces:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            topologyKey:
                                              type: string
                                          required:
                                          - topologyKey
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podAntiAffinity:
                                    properties:
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            podAffinityTerm:
                                              properties:
                                                labelSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                matchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                mismatchLabelKeys:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                namespaceSelector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                namespaces:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                topologyKey:
                                                  type: string
                                              required:
                                              - topologyKey
                                              type: object
                                            weight:
                                              format: int32
                                              type: integer
                                          required:
                                          - podAffinityTerm
                                          - weight
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        items:
                                          properties:
                                            labelSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            matchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            mismatchLabelKeys:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            namespaceSelector:
                                              properties:
                                                matchExpressions:
                                                  items:
                                                    properties:
                                                      key:
                                                        type: string
                                                      operator:
                                                        type: string
                                                      values:
                                                        items:
                                                          type: string
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                    required:
                                                    - key
                                                    - operator
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            namespaces:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            topologyKey:
                                              type: string
                                          required:
                                          - topologyKey
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                type: object
                              automountServiceAccountToken:
                                type: boolean
                              containers:
                                items:
                                  properties:
                                    args:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                          valueFrom:
                                            properties:
                                              configMapKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fileKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  optional:
                                                    default: false
                                                    type: boolean
                                                  path:
                                                    type: string
                                                  volumeName:
                                                    type: string
                                                required:
                                                - key
                                                - path
                                                - volumeName
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                    x-kubernetes-int-or-string: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              secretKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                            type: object
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    envFrom:
                                      items:
                                        properties:
                                          configMapRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          prefix:
                                            type: string
                                          secretRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    image:
                                      type: string
                                    imagePullPolicy:
                                      type: string
                                    lifecycle:
                                      properties:
                                        postStart:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        preStop:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        stopSignal:
                                          type: string
                                      type: object
                                    livenessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    name:
                                      type: string
                                    ports:
                                      items:
                                        properties:
                                          containerPort:
                                            format: int32
                                            type: integer
                                          hostIP:
                                            type: string
                                          hostPort:
                                            format: int32
                                            type: integer
                                          name:
                                            type: string
                                          protocol:
                                            default: TCP
                                            type: string
                                        required:
                                        - containerPort
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - containerPort
                                      - protocol
                                      x-kubernetes-list-type: map
                                    readinessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    resizePolicy:
                                      items:
                                        properties:
                                          resourceName:
                                            type: string
                                          restartPolicy:
                                            type: string
                                        required:
                                        - resourceName
                                        - restartPolicy
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    resources:
                                      properties:
                                        claims:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              request:
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          type: array
                                          x-kubernetes-list-map-keys:
                                          - name
                                          x-kubernetes-list-type: map
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    restartPolicy:
                                      type: string
                                    restartPolicyRules:
                                      items:
                                        properties:
                                          action:
                                            type: string
                                          exitCodes:
                                            properties:
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  format: int32
                                                  type: integer
                                                type: array
                                                x-kubernetes-list-type: set
                                            required:
                                            - operator
                                            type: object
                                        required:
                                        - action
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    securityContext:
                                      properties:
                                        allowPrivilegeEscalation:
                                          type: boolean
                                        appArmorProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        capabilities:
                                          properties:
                                            add:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            drop:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        privileged:
                                          type: boolean
                                        procMount:
                                          type: string
                                        readOnlyRootFilesystem:
                                          type: boolean
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot:
                                          type: boolean
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxOptions:
                                          properties:
                                            level:
                                              type: string
                                            role:
                                              type: string
                                            type:
                                              type: string
                                            user:
                                              type: string
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        windowsOptions:
                                          properties:
                                            gmsaCredentialSpec:
                                              type: string
                                            gmsaCredentialSpecName:
                                              type: string
                                            hostProcess:
                                              type: boolean
                                            runAsUserName:
                                              type: string
                                          type: object
                                      type: object
                                    startupProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    stdin:
                                      type: boolean
                                    stdinOnce:
                                      type: boolean
                                    terminationMessagePath:
                                      type: string
                                    terminationMessagePolicy:
                                      type: string
                                    tty:
                                      type: boolean
                                    volumeDevices:
                                      items:
                                        properties:
                                          devicePath:
                                            type: string
                                          name:
                                            type: string
                                        required:
                                        - devicePath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - devicePath
                                      x-kubernetes-list-type: map
                                    volumeMounts:
                                      items:
                                        properties:
                                          bindMountOptions:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: set
                                          mountPath:
                                            type: string
                                          mountPropagation:
                                            type: string
                                          name:
                                            type: string
                                          readOnly:
                                            type: boolean
                                          recursiveReadOnly:
                                            type: string
                                          subPath:
                                            type: string
                                          subPathExpr:
                                            type: string
                                        required:
                                        - mountPath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - mountPath
                                      x-kubernetes-list-type: map
                                    workingDir:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              dnsConfig:
                                properties:
                                  nameservers:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  options:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  searches:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              dnsPolicy:
                                type: string
                              enableServiceLinks:
                                type: boolean
                              ephemeralContainers:
                                items:
                                  properties:
                                    args:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                          valueFrom:
                                            properties:
                                              configMapKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fileKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  optional:
                                                    default: false
                                                    type: boolean
                                                  path:
                                                    type: string
                                                  volumeName:
                                                    type: string
                                                required:
                                                - key
                                                - path
                                                - volumeName
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                    x-kubernetes-int-or-string: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              secretKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                            type: object
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    envFrom:
                                      items:
                                        properties:
                                          configMapRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          prefix:
                                            type: string
                                          secretRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    image:
                                      type: string
                                    imagePullPolicy:
                                      type: string
                                    lifecycle:
                                      properties:
                                        postStart:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        preStop:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        stopSignal:
                                          type: string
                                      type: object
                                    livenessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    name:
                                      type: string
                                    ports:
                                      items:
                                        properties:
                                          containerPort:
                                            format: int32
                                            type: integer
                                          hostIP:
                                            type: string
                                          hostPort:
                                            format: int32
                                            type: integer
                                          name:
                                            type: string
                                          protocol:
                                            default: TCP
                                            type: string
                                        required:
                                        - containerPort
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - containerPort
                                      - protocol
                                      x-kubernetes-list-type: map
                                    readinessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    resizePolicy:
                                      items:
                                        properties:
                                          resourceName:
                                            type: string
                                          restartPolicy:
                                            type: string
                                        required:
                                        - resourceName
                                        - restartPolicy
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    resources:
                                      properties:
                                        claims:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              request:
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          type: array
                                          x-kubernetes-list-map-keys:
                                          - name
                                          x-kubernetes-list-type: map
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    restartPolicy:
                                      type: string
                                    restartPolicyRules:
                                      items:
                                        properties:
                                          action:
                                            type: string
                                          exitCodes:
                                            properties:
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  format: int32
                                                  type: integer
                                                type: array
                                                x-kubernetes-list-type: set
                                            required:
                                            - operator
                                            type: object
                                        required:
                                        - action
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    securityContext:
                                      properties:
                                        allowPrivilegeEscalation:
                                          type: boolean
                                        appArmorProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        capabilities:
                                          properties:
                                            add:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            drop:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        privileged:
                                          type: boolean
                                        procMount:
                                          type: string
                                        readOnlyRootFilesystem:
                                          type: boolean
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot:
                                          type: boolean
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxOptions:
                                          properties:
                                            level:
                                              type: string
                                            role:
                                              type: string
                                            type:
                                              type: string
                                            user:
                                              type: string
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        windowsOptions:
                                          properties:
                                            gmsaCredentialSpec:
                                              type: string
                                            gmsaCredentialSpecName:
                                              type: string
                                            hostProcess:
                                              type: boolean
                                            runAsUserName:
                                              type: string
                                          type: object
                                      type: object
                                    startupProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    stdin:
                                      type: boolean
                                    stdinOnce:
                                      type: boolean
                                    targetContainerName:
                                      type: string
                                    terminationMessagePath:
                                      type: string
                                    terminationMessagePolicy:
                                      type: string
                                    tty:
                                      type: boolean
                                    volumeDevices:
                                      items:
                                        properties:
                                          devicePath:
                                            type: string
                                          name:
                                            type: string
                                        required:
                                        - devicePath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - devicePath
                                      x-kubernetes-list-type: map
                                    volumeMounts:
                                      items:
                                        properties:
                                          bindMountOptions:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: set
                                          mountPath:
                                            type: string
                                          mountPropagation:
                                            type: string
                                          name:
                                            type: string
                                          readOnly:
                                            type: boolean
                                          recursiveReadOnly:
                                            type: string
                                          subPath:
                                            type: string
                                          subPathExpr:
                                            type: string
                                        required:
                                        - mountPath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - mountPath
                                      x-kubernetes-list-type: map
                                    workingDir:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              evictionResponders:
                                items:
                                  properties:
                                    name:
                                      minLength: 1
                                      type: string
                                    priority:
                                      format: int32
                                      maximum: 100000
                                      minimum: 0
                                      type: integer
                                  required:
                                  - name
                                  - priority
                                  type: object
                                  x-kubernetes-map-type: atomic
                                maxItems: 10
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              hostAliases:
                                items:
                                  properties:
                                    hostnames:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    ip:
                                      type: string
                                  required:
                                  - ip
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - ip
                                x-kubernetes-list-type: map
                              hostIPC:
                                type: boolean
                              hostNetwork:
                                type: boolean
                              hostPID:
                                type: boolean
                              hostUsers:
                                type: boolean
                              hostname:
                                type: string
                              hostnameOverride:
                                type: string
                              imagePullSecrets:
                                items:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              initContainers:
                                items:
                                  properties:
                                    args:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    env:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                          valueFrom:
                                            properties:
                                              configMapKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              fileKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  optional:
                                                    default: false
                                                    type: boolean
                                                  path:
                                                    type: string
                                                  volumeName:
                                                    type: string
                                                required:
                                                - key
                                                - path
                                                - volumeName
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                    x-kubernetes-int-or-string: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              secretKeyRef:
                                                properties:
                                                  key:
                                                    type: string
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - key
                                                type: object
                                                x-kubernetes-map-type: atomic
                                            type: object
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    envFrom:
                                      items:
                                        properties:
                                          configMapRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          prefix:
                                            type: string
                                          secretRef:
                                            properties:
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    image:
                                      type: string
                                    imagePullPolicy:
                                      type: string
                                    lifecycle:
                                      properties:
                                        postStart:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        preStop:
                                          properties:
                                            exec:
                                              properties:
                                                command:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              type: object
                                            httpGet:
                                              properties:
                                                host:
                                                  type: string
                                                httpHeaders:
                                                  items:
                                                    properties:
                                                      name:
                                                        type: string
                                                      value:
                                                        type: string
                                                    required:
                                                    - name
                                                    - value
                                                    type: object
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                path:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                                protocol:
                                                  type: string
                                                scheme:
                                                  type: string
                                              required:
                                              - port
                                              type: object
                                            sleep:
                                              properties:
                                                seconds:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - seconds
                                              type: object
                                            tcpSocket:
                                              properties:
                                                host:
                                                  type: string
                                                port:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  x-kubernetes-int-or-string: true
                                              required:
                                              - port
                                              type: object
                                          type: object
                                        stopSignal:
                                          type: string
                                      type: object
                                    livenessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    name:
                                      type: string
                                    ports:
                                      items:
                                        properties:
                                          containerPort:
                                            format: int32
                                            type: integer
                                          hostIP:
                                            type: string
                                          hostPort:
                                            format: int32
                                            type: integer
                                          name:
                                            type: string
                                          protocol:
                                            default: TCP
                                            type: string
                                        required:
                                        - containerPort
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - containerPort
                                      - protocol
                                      x-kubernetes-list-type: map
                                    readinessProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    resizePolicy:
                                      items:
                                        properties:
                                          resourceName:
                                            type: string
                                          restartPolicy:
                                            type: string
                                        required:
                                        - resourceName
                                        - restartPolicy
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    resources:
                                      properties:
                                        claims:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              request:
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          type: array
                                          x-kubernetes-list-map-keys:
                                          - name
                                          x-kubernetes-list-type: map
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    restartPolicy:
                                      type: string
                                    restartPolicyRules:
                                      items:
                                        properties:
                                          action:
                                            type: string
                                          exitCodes:
                                            properties:
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  format: int32
                                                  type: integer
                                                type: array
                                                x-kubernetes-list-type: set
                                            required:
                                            - operator
                                            type: object
                                        required:
                                        - action
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    securityContext:
                                      properties:
                                        allowPrivilegeEscalation:
                                          type: boolean
                                        appArmorProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        capabilities:
                                          properties:
                                            add:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            drop:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        privileged:
                                          type: boolean
                                        procMount:
                                          type: string
                                        readOnlyRootFilesystem:
                                          type: boolean
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot:
                                          type: boolean
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxOptions:
                                          properties:
                                            level:
                                              type: string
                                            role:
                                              type: string
                                            type:
                                              type: string
                                            user:
                                              type: string
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        windowsOptions:
                                          properties:
                                            gmsaCredentialSpec:
                                              type: string
                                            gmsaCredentialSpecName:
                                              type: string
                                            hostProcess:
                                              type: boolean
                                            runAsUserName:
                                              type: string
                                          type: object
                                      type: object
                                    startupProbe:
                                      properties:
                                        exec:
                                          properties:
                                            command:
                                              items:
                                                type: string
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        failureThreshold:
                                          format: int32
                                          type: integer
                                        grpc:
                                          properties:
                                            mode:
                                              type: string
                                            port:
                                              format: int32
                                              type: integer
                                            service:
                                              default: ""
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        httpGet:
                                          properties:
                                            host:
                                              type: string
                                            httpHeaders:
                                              items:
                                                properties:
                                                  name:
                                                    type: string
                                                  value:
                                                    type: string
                                                required:
                                                - name
                                                - value
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            path:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                            protocol:
                                              type: string
                                            scheme:
                                              type: string
                                          required:
                                          - port
                                          type: object
                                        initialDelaySeconds:
                                          format: int32
                                          type: integer
                                        periodSeconds:
                                          format: int32
                                          type: integer
                                        successThreshold:
                                          format: int32
                                          type: integer
                                        tcpSocket:
                                          properties:
                                            host:
                                              type: string
                                            port:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              x-kubernetes-int-or-string: true
                                          required:
                                          - port
                                          type: object
                                        terminationGracePeriodSeconds:
                                          format: int64
                                          type: integer
                                        timeoutSeconds:
                                          format: int32
                                          type: integer
                                      type: object
                                    stdin:
                                      type: boolean
                                    stdinOnce:
                                      type: boolean
                                    terminationMessagePath:
                                      type: string
                                    terminationMessagePolicy:
                                      type: string
                                    tty:
                                      type: boolean
                                    volumeDevices:
                                      items:
                                        properties:
                                          devicePath:
                                            type: string
                                          name:
                                            type: string
                                        required:
                                        - devicePath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - devicePath
                                      x-kubernetes-list-type: map
                                    volumeMounts:
                                      items:
                                        properties:
                                          bindMountOptions:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: set
                                          mountPath:
                                            type: string
                                          mountPropagation:
                                            type: string
                                          name:
                                            type: string
                                          readOnly:
                                            type: boolean
                                          recursiveReadOnly:
                                            type: string
                                          subPath:
                                            type: string
                                          subPathExpr:
                                            type: string
                                        required:
                                        - mountPath
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - mountPath
                                      x-kubernetes-list-type: map
                                    workingDir:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              nodeName:
                                type: string
                              nodeSelector:
                                additionalProperties:
                                  type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              os:
                                properties:
                                  name:
                                    type: string
                                required:
                                - name
                                type: object
                              overhead:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                type: object
                              preemptionPolicy:
                                type: string
                              priority:
                                format: int32
                                type: integer
                              priorityClassName:
                                type: string
                              readinessGates:
                                items:
                                  properties:
                                    conditionType:
                                      type: string
                                  required:
                                  - conditionType
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              resourceClaims:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    resourceClaimName:
                                      type: string
                                    resourceClaimTemplateName:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              resources:
                                properties:
                                  claims:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        request:
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - name
                                    x-kubernetes-list-type: map
                                  limits:
                                    additionalProperties:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    type: object
                                  requests:
                                    additionalProperties:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    type: object
                                type: object
                              restartPolicy:
                                type: string
                              runtimeClassName:
                                type: string
                              schedulerName:
                                type: string
                              schedulingGates:
                                items:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              schedulingGroup:
                                properties:
                                  podGroupName:
                                    type: string
                                type: object
                              securityContext:
                                properties:
                                  appArmorProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  fsGroup:
                                    format: int64
                                    type: integer
                                  fsGroupChangePolicy:
                                    type: string
                                  runAsGroup:
                                    format: int64
                                    type: integer
                                  runAsNonRoot:
                                    type: boolean
                                  runAsUser:
                                    format: int64
                                    type: integer
                                  seLinuxChangePolicy:
                                    type: string
                                  seLinuxOptions:
                                    properties:
                                      level:
                                        type: string
                                      role:
                                        type: string
                                      type:
                                        type: string
                                      user:
                                        type: string
                                    type: object
                                  seccompProfile:
                                    properties:
                                      localhostProfile:
                                        type: string
                                      type:
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  supplementalGroups:
                                    items:
                                      format: int64
                                      type: integer
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  supplementalGroupsPolicy:
                                    type: string
                                  sysctls:
                                    items:
                                      properties:
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  windowsOptions:
                                    properties:
                                      gmsaCredentialSpec:
                                        type: string
                                      gmsaCredentialSpecName:
                                        type: string
                                      hostProcess:
                                        type: boolean
                                      runAsUserName:
                                        type: string
                                    type: object
                                type: object
                              serviceAccount:
                                type: string
                              serviceAccountName:
                                type: string
                              setHostnameAsFQDN:
                                type: boolean
                              shareProcessNamespace:
                                type: boolean
                              subdomain:
                                type: string
                              terminationGracePeriodSeconds:
                                format: int64
                                type: integer
                              tolerations:
                                items:
                                  properties:
                                    effect:
                                      type: string
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    tolerationSeconds:
                                      format: int64
                                      type: integer
                                    value:
                                      type: string
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              topologySpreadConstraints:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    maxSkew:
                                      format: int32
                                      type: integer
                                    minDomains:
                                      format: int32
                                      type: integer
                                    nodeAffinityPolicy:
                                      type: string
                                    nodeTaintsPolicy:
                                      type: string
                                    topologyKey:
                                      type: string
                                    whenUnsatisfiable:
                                      type: string
                                  required:
                                  - maxSkew
                                  - topologyKey
                                  - whenUnsatisfiable
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - topologyKey
                                - whenUnsatisfiable
                                x-kubernetes-list-type: map
                              volumes:
                                items:
                                  properties:
                                    awsElasticBlockStore:
                                      properties:
                                        fsType:
                                          type: string
                                        partition:
                                          format: int32
                                          type: integer
                                        readOnly:
                                          type: boolean
                                        volumeID:
                                          type: string
                                      required:
                                      - volumeID
                                      type: object
                                    azureDisk:
                                      properties:
                                        cachingMode:
                                          type: string
                                        diskName:
                                          type: string
                                        diskURI:
                                          type: string
                                        fsType:
                                          default: ext4
                                          type: string
                                        kind:
                                          type: string
                                        readOnly:
                                          default: false
                                          type: boolean
                                      required:
                                      - diskName
                                      - diskURI
                                      type: object
                                    azureFile:
                                      properties:
                                        readOnly:
                                          type: boolean
                                        secretName:
                                          type: string
                                        shareName:
                                          type: string
                                      required:
                                      - secretName
                                      - shareName
                                      type: object
                                    cephfs:
                                      properties:
                                        monitors:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        secretFile:
                                          type: string
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        user:
                                          type: string
                                      required:
                                      - monitors
                                      type: object
                                    cinder:
                                      properties:
                                        fsType:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        volumeID:
                                          type: string
                                      required:
                                      - volumeID
                                      type: object
                                    configMap:
                                      properties:
                                        defaultMode:
                                          format: int32
                                          type: integer
                                        defaultUser:
                                          format: int64
                                          type: integer
                                        items:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - key
                                            - path
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        name:
                                          default: ""
                                          type: string
                                        optional:
                                          type: boolean
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    csi:
                                      properties:
                                        driver:
                                          type: string
                                        fsType:
                                          type: string
                                        nodePublishSecretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        readOnly:
                                          type: boolean
                                        volumeAttributes:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      required:
                                      - driver
                                      type: object
                                    downwardAPI:
                                      properties:
                                        defaultMode:
                                          format: int32
                                          type: integer
                                        defaultUser:
                                          format: int64
                                          type: integer
                                        items:
                                          items:
                                            properties:
                                              fieldRef:
                                                properties:
                                                  apiVersion:
                                                    type: string
                                                  fieldPath:
                                                    type: string
                                                required:
                                                - fieldPath
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              resourceFieldRef:
                                                properties:
                                                  containerName:
                                                    type: string
                                                  divisor:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                    x-kubernetes-int-or-string: true
                                                  resource:
                                                    type: string
                                                required:
                                                - resource
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - path
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    emptyDir:
                                      properties:
                                        medium:
                                          type: string
                                        mode:
                                          format: int32
                                          type: integer
                                        sizeLimit:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                          x-kubernetes-int-or-string: true
                                      type: object
                                    ephemeral:
                                      properties:
                                        volumeClaimTemplate:
                                          properties:
                                            metadata:
                                              properties:
                                                annotations:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                                finalizers:
                                                  items:
                                                    type: string
                                                  type: array
                                                labels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                                name:
                                                  type: string
                                                namespace:
                                                  type: string
                                              type: object
                                            spec:
                                              properties:
                                                accessModes:
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                dataSource:
                                                  properties:
                                                    apiGroup:
                                                      type: string
                                                    kind:
                                                      type: string
                                                    name:
                                                      type: string
                                                  required:
                                                  - kind
                                                  - name
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                dataSourceRef:
                                                  properties:
                                                    apiGroup:
                                                      type: string
                                                    kind:
                                                      type: string
                                                    name:
                                                      type: string
                                                    namespace:
                                                      type: string
                                                  required:
                                                  - kind
                                                  - name
                                                  type: object
                                                resources:
                                                  properties:
                                                    limits:
                                                      additionalProperties:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                        x-kubernetes-int-or-string: true
                                                      type: object
                                                    requests:
                                                      additionalProperties:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                        x-kubernetes-int-or-string: true
                                                      type: object
                                                  type: object
                                                selector:
                                                  properties:
                                                    matchExpressions:
                                                      items:
                                                        properties:
                                                          key:
                                                            type: string
                                                          operator:
                                                            type: string
                                                          values:
                                                            items:
                                                              type: string
                                                            type: array
                                                            x-kubernetes-list-type: atomic
                                                        required:
                                                        - key
                                                        - operator
                                                        type: object
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                    matchLabels:
                                                      additionalProperties:
                                                        type: string
                                                      type: object
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                storageClassName:
                                                  type: string
                                                volumeAttributesClassName:
                                                  type: string
                                                volumeMode:
                                                  type: string
                                                volumeName:
                                                  type: string
                                              type: object
                                          required:
                                          - spec
                                          type: object
                                      type: object
                                    fc:
                                      properties:
                                        fsType:
                                          type: string
                                        lun:
                                          format: int32
                                          type: integer
                                        readOnly:
                                          type: boolean
                                        targetWWNs:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        wwids:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    flexVolume:
                                      properties:
                                        driver:
                                          type: string
                                        fsType:
                                          type: string
                                        options:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                      required:
                                      - driver
                                      type: object
                                    flocker:
                                      properties:
                                        datasetName:
                                          type: string
                                        datasetUUID:
                                          type: string
                                      type: object
                                    gcePersistentDisk:
                                      properties:
                                        fsType:
                                          type: string
                                        partition:
                                          format: int32
                                          type: integer
                                        pdName:
                                          type: string
                                        readOnly:
                                          type: boolean
                                      required:
                                      - pdName
                                      type: object
                                    gitRepo:
                                      properties:
                                        directory:
                                          type: string
                                        repository:
                                          type: string
                                        revision:
                                          type: string
                                      required:
                                      - repository
                                      type: object
                                    glusterfs:
                                      properties:
                                        endpoints:
                                          type: string
                                        path:
                                          type: string
                                        readOnly:
                                          type: boolean
                                      required:
                                      - endpoints
                                      - path
                                      type: object
                                    hostPath:
                                      properties:
                                        path:
                                          type: string
                                        type:
                                          type: string
                                      required:
                                      - path
                                      type: object
                                    image:
                                      properties:
                                        pullPolicy:
                                          type: string
                                        reference:
                                          type: string
                                      type: object
                                    iscsi:
                                      properties:
                                        chapAuthDiscovery:
                                          type: boolean
                                        chapAuthSession:
                                          type: boolean
                                        fsType:
                                          type: string
                                        initiatorName:
                                          type: string
                                        iqn:
                                          type: string
                                        iscsiInterface:
                                          default: default
                                          type: string
                                        lun:
                                          format: int32
                                          type: integer
                                        portals:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        targetPortal:
                                          type: string
                                      required:
                                      - iqn
                                      - lun
                                      - targetPortal
                                      type: object
                                    name:
                                      type: string
                                    nfs:
                                      properties:
                                        path:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        server:
                                          type: string
                                      required:
                                      - path
                                      - server
                                      type: object
                                    persistentVolumeClaim:
                                      properties:
                                        claimName:
                                          type: string
                                        readOnly:
                                          type: boolean
                                      required:
                                      - claimName
                                      type: object
                                    photonPersistentDisk:
                                      properties:
                                        fsType:
                                          type: string
                                        pdID:
                                          type: string
                                      required:
                                      - pdID
                                      type: object
                                    portworxVolume:
                                      properties:
                                        fsType:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        volumeID:
                                          type: string
                                      required:
                                      - volumeID
                                      type: object
                                    projected:
                                      properties:
                                        defaultMode:
                                          format: int32
                                          type: integer
                                        defaultUser:
                                          format: int64
                                          type: integer
                                        sources:
                                          items:
                                            properties:
                                              clusterTrustBundle:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                              x-kubernetes-list-type: atomic
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                        x-kubernetes-list-type: atomic
                                                      matchLabels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  name:
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                  path:
                                                    type: string
                                                  signerName:
                                                    type: string
                                                  user:
                                                    format: int64
                                                    type: integer
                                                required:
                                                - path
                                                type: object
                                              configMap:
                                                properties:
                                                  items:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        mode:
                                                          format: int32
                                                          type: integer
                                                        path:
                                                          type: string
                                                        user:
                                                          format: int64
                                                          type: integer
                                                      required:
                                                      - key
                                                      - path
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              downwardAPI:
                                                properties:
                                                  items:
                                                    items:
                                                      properties:
                                                        fieldRef:
                                                          properties:
                                                            apiVersion:
                                                              type: string
                                                            fieldPath:
                                                              type: string
                                                          required:
                                                          - fieldPath
                                                          type: object
                                                          x-kubernetes-map-type: atomic
                                                        mode:
                                                          format: int32
                                                          type: integer
                                                        path:
                                                          type: string
                                                        resourceFieldRef:
                                                          properties:
                                                            containerName:
                                                              type: string
                                                            divisor:
                                                              anyOf:
                                                              - type: integer
                                                              - type: string
                                                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                              x-kubernetes-int-or-string: true
                                                            resource:
                                                              type: string
                                                          required:
                                                          - resource
                                                          type: object
                                                          x-kubernetes-map-type: atomic
                                                        user:
                                                          format: int64
                                                          type: integer
                                                      required:
                                                      - path
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                type: object
                                              podCertificate:
                                                properties:
                                                  certificateChainPath:
                                                    type: string
                                                  credentialBundlePath:
                                                    type: string
                                                  keyPath:
                                                    type: string
                                                  keyType:
                                                    type: string
                                                  maxExpirationSeconds:
                                                    format: int32
                                                    type: integer
                                                  signerName:
                                                    type: string
                                                  user:
                                                    format: int64
                                                    type: integer
                                                  userAnnotations:
                                                    additionalProperties:
                                                      type: string
                                                    type: object
                                                required:
                                                - keyType
                                                - signerName
                                                type: object
                                              secret:
                                                properties:
                                                  items:
                                                    items:
                                                      properties:
                                                        key:
                                                          type: string
                                                        mode:
                                                          format: int32
                                                          type: integer
                                                        path:
                                                          type: string
                                                        user:
                                                          format: int64
                                                          type: integer
                                                      required:
                                                      - key
                                                      - path
                                                      type: object
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                  name:
                                                    default: ""
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              serviceAccountToken:
                                                properties:
                                                  audience:
                                                    type: string
                                                  expirationSeconds:
                                                    format: int64
                                                    type: integer
                                                  path:
                                                    type: string
                                                  user:
                                                    format: int64
                                                    type: integer
                                                required:
                                                - path
                                                type: object
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    quobyte:
                                      properties:
                                        group:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        registry:
                                          type: string
                                        tenant:
                                          type: string
                                        user:
                                          type: string
                                        volume:
                                          type: string
                                      required:
                                      - registry
                                      - volume
                                      type: object
                                    rbd:
                                      properties:
                                        fsType:
                                          type: string
                                        image:
                                          type: string
                                        keyring:
                                          default: /etc/ceph/keyring
                                          type: string
                                        monitors:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        pool:
                                          default: rbd
                                          type: string
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        user:
                                          default: admin
                                          type: string
                                      required:
                                      - image
                                      - monitors
                                      type: object
                                    scaleIO:
                                      properties:
                                        fsType:
                                          default: xfs
                                          type: string
                                        gateway:
                                          type: string
                                        protectionDomain:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        sslEnabled:
                                          type: boolean
                                        storageMode:
                                          default: ThinProvisioned
                                          type: string
                                        storagePool:
                                          type: string
                                        system:
                                          type: string
                                        volumeName:
                                          type: string
                                      required:
                                      - gateway
                                      - secretRef
                                      - system
                                      type: object
                                    secret:
                                      properties:
                                        defaultMode:
                                          format: int32
                                          type: integer
                                        defaultUser:
                                          format: int64
                                          type: integer
                                        items:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              mode:
                                                format: int32
                                                type: integer
                                              path:
                                                type: string
                                              user:
                                                format: int64
                                                type: integer
                                            required:
                                            - key
                                            - path
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        optional:
                                          type: boolean
                                        secretName:
                                          type: string
                                      type: object
                                    storageos:
                                      properties:
                                        fsType:
                                          type: string
                                        readOnly:
                                          type: boolean
                                        secretRef:
                                          properties:
                                            name:
                                              default: ""
                                              type: string
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        volumeName:
                                          type: string
                                        volumeNamespace:
                                          type: string
                                      type: object
                                    vsphereVolume:
                                      properties:
                                        fsType:
                                          type: string
                                        storagePolicyID:
                                          type: string
                                        storagePolicyName:
                                          type: string
                                        volumePath:
                                          type: string
                                      required:
                                      - volumePath
                                      type: object
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            type: object
                        type: object
                      type:
                        description: Type is the image's TYPE, such as VANILLA (the
                          default), PAPER, FABRIC, FORGE, VELOCITY or BUNGEECORD.
                        maxLength: 32
                        pattern: ^[A-Za-z_]+$
                        type: string
                      version:
                        description: 'Version is the game''s or the proxy''s, in quotes:
                          "1.21.4". Setting it turns the short form on.'
                        maxLength: 32
                        pattern: ^[A-Za-z0-9][-.A-Za-z0-9]*$
                        type: string
                      whitelist:
                        description: |-
                          Whitelist turns the game's whitelist on, and puts these names on it. Only they and the ops wake a server that sleeps.
                          It cannot be left empty, and only openToAll can take its place.
                          It is nullable so that admission sees, and refuses, a "whitelist:" with nothing after it.
                        items:
                          description: PlayerName is a Java player's name, or a Bedrock
                            player's with Floodgate's "." before it. Names that differ
                            only in letter case are one.
                          maxLength: 17
                          pattern: ^\.?[A-Za-z0-9_]{1,16}$
                          type: string
                        maxItems: 1000
                        nullable: true
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: 'list at least one name, or replace whitelist with
                            openToAll: true to let everyone in'
                          rule: self.size() > 0
                      world:
                        description: World is unpacked while the server has no world.
                          It never replaces one.
                        properties:
                          sha256:
                            description: SHA256 is a file's checksum, as sha256sum
                              prints it.
                            maxLength: 64
                            pattern: ^[0-9a-fA-F]{64}$
                            type: string
                          url:
                            description: DownloadURL is an http or https address.
                              No status or log shows more of it than its host.
                            maxLength: 2048
                            pattern: ^https?://[^\s/]\S*$
                            type: string
                        required:
                        - url
                        type: object
                        x-kubernetes-validations:
                        - message: pin the world with sha256, as sha256sum prints
                            it
                          rule: has(self.sha256)
                    type: object
                    x-kubernetes-validations:
                    - message: give version, for the short form, or a pod template
                      rule: has(self.version) || has(self.template)
                    - message: type, memory and properties belong to the short form,
                        which needs version
                      rule: has(self.version) || !(has(self.type) || has(self.memory)
                        || has(self.properties))
                    - message: 'set eula: true to accept the Minecraft EULA (https://aka.ms/MinecraftEULA)'
                      rule: '!has(self.version) || has(self.eula) && self.eula ||
                        has(self.type) && self.type.upperAscii() in [''VELOCITY'',
                        ''BUNGEECORD'', ''WATERFALL'']'
                    - message: 'a backend is open to its proxies alone: move bedrock
                        to the proxy'
                      rule: '!has(self.bedrock) || !has(self.configurationMode) ||
                        !(self.configurationMode in [''PAPER_VELOCITY'', ''SPIGOT_BUNGEECORD''])'
                    - message: 'bedrock adds plugins: set version and type: PAPER,
                        or give bedrock to a VELOCITY proxy in front of this server'
                      rule: '!has(self.bedrock) || has(self.version) && has(self.type)
                        && self.type.upperAscii() in [''PAPER'', ''PURPUR'', ''FOLIA'',
                        ''PUFFERFISH'', ''LEAF'', ''SPIGOT'', ''VELOCITY'', ''BUNGEECORD'',
                        ''WATERFALL'']'
                    - message: 'Geyser runs on 1.20.5 and later: raise version, or
                        give bedrock to a VELOCITY proxy in front of this server'
                      rule: '!has(self.bedrock) || !has(self.version) || has(self.type)
                        && self.type.upperAscii() in [''VELOCITY'', ''BUNGEECORD'',
                        ''WATERFALL''] || !self.version.matches(''^1[.](1?[0-9]([.-].*)?|20([.][0-4])?(-.*)?)$'')'
                    - message: 'the newest Geyser joins as the newest Java client,
                        which this version turns away: add a plugin named ViaVersion,
                        raise version, or pin bedrock.geyser'
                      rule: '!has(self.bedrock) || has(self.bedrock.geyser) || !has(self.version)
                        || !self.version.startsWith(''1.'') || has(self.type) && self.type.upperAscii()
                        in [''VELOCITY'', ''BUNGEECORD'', ''WATERFALL''] || has(self.plugins)
                        && self.plugins.exists(plugin, plugin.name.lowerAscii() ==
                        ''viaversion'')'
                    - message: 'bedrock adds Geyser and Floodgate itself: take them
                        out of plugins, and pin them under bedrock'
                      rule: '!has(self.bedrock) || !has(self.plugins) || !self.plugins.exists(plugin,
                        plugin.name.matches(''(?i)^(geyser|floodgate)(-spigot|-velocity|-bungee|-bungeecord)?$''))'
                    - message: 'backends belongs on a proxy: set type or configurationMode
                        to VELOCITY or BUNGEECORD, and give the servers behind it
                        only labels and their own mode'
                      rule: '!has(self.backends) || (has(self.configurationMode) ?
                        self.configurationMode in [''VELOCITY'', ''BUNGEECORD''] :
                        has(self.type) && self.type.upperAscii() in [''VELOCITY'',
                        ''BUNGEECORD'', ''WATERFALL''])'
                    - message: give either whitelist or openToAll
                      rule: '!has(self.whitelist) || !has(self.openToAll) || !self.openToAll'
                    - message: plugins, mods, datapacks, modpack, world and files
                        belong to the short form, which needs version
                      rule: has(self.version) || !(has(self.plugins) || has(self.mods)
                        || has(self.datapacks) || has(self.modpack) || has(self.world)
                        || has(self.files))
                    - message: 'this type loads no plugins: set type: PAPER, or use
                        mods on a mod loader'
                      rule: '!has(self.plugins) || has(self.type) && !(self.type.upperAscii()
                        in [''VANILLA'', ''FABRIC'', ''QUILT'', ''FORGE'', ''NEOFORGE'',
                        ''SPONGEVANILLA'', ''MODRINTH'', ''AUTO_CURSEFORGE'', ''CURSEFORGE'',
                        ''FTBA'', ''GTNH''])'
                    - message: 'this type loads no mods: set type to FABRIC, QUILT,
                        FORGE or NEOFORGE, or use plugins on PAPER or a proxy'
                      rule: '!has(self.mods) || has(self.modpack) || has(self.type)
                        && !(self.type.upperAscii() in [''VANILLA'', ''PAPER'', ''FOLIA'',
                        ''PURPUR'', ''PUFFERFISH'', ''LEAF'', ''SPIGOT'', ''BUKKIT'',
                        ''VELOCITY'', ''BUNGEECORD'', ''WATERFALL''])'
                    - message: 'a modpack brings its own mod loader: leave type out'
                      rule: '!has(self.modpack) || !has(self.type)'
                    - message: 'a proxy has no world: give world, datapacks and modpack
                        to the servers behind it'
                      rule: '!(has(self.world) || has(self.datapacks) || has(self.modpack))
                        || !(has(self.type) && self.type.upperAscii() in [''VELOCITY'',
                        ''BUNGEECORD'', ''WATERFALL''] || has(self.serverType) &&
                        self.serverType == ''PROXY'')'
                    - message: 'datapacks need version 1.13 or later: raise version,
                        or leave them out'
                      rule: '!has(self.datapacks) || !has(self.version) || !self.version.matches(''^1[.]([0-9]|1[0-2])([.]|$)'')'
                    - message: 'a file in the world''s folder would keep world from
                        being unpacked: put it into the archive'
                      rule: '!has(self.world) || !has(self.files) || has(self.properties)
                        && ''level-name'' in self.properties || self.files.all(file,
                        !file.path.startsWith(''world/''))'
                required:
                - spec
                type: object
                x-kubernetes-validations:
                - message: hostnames and sleep go beside template, in the deployment
                    or stateful set itself
                  rule: '!has(self.spec.hostnames) && !has(self.spec.sleep)'
                - message: stopped and restoreFrom are set on one server, and not
                    in a template
                  rule: '!has(self.spec.stopped) && !has(self.spec.restoreFrom)'
              volumeClaimTemplates:
                items:
                  description: VolumeClaimTemplate gives each member a claim named
                    NAME-MEMBER, and a volume named NAME.
                  properties:
                    metadata:
                      description: VolumeClaimMetadata names a volume.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    spec:
                      description: |-
                        PersistentVolumeClaimSpec describes the common attributes of storage devices
                        and allows a Source for provider-specific attributes
                      properties:
                        accessModes:
                          description: |-
                            accessModes contains the desired access modes the volume should have.
                            More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        dataSource:
                          description: |-
                            dataSource field can be used to specify either:
                            * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot)
                            * An existing PVC (PersistentVolumeClaim)
                            If the provisioner or an external controller can support the specified data source,
                            it will create a new volume based on the contents of the specified data source.
                            dataSource contents will be copied to dataSourceRef, and dataSourceRef contents will be
                            copied to dataSource when dataSourceRef.namespace is not specified.
                            If the namespace is specified, then dataSourceRef will not be copied to dataSource.
                          properties:
                            apiGroup:
                              description: |-
                                APIGroup is the group for the resource being referenced.
                                If APIGroup is not specified, the specified Kind must be in the core API group.
                                For any other third-party types, APIGroup is required.
                              type: string
                            kind:
                              description: Kind is the type of resource being referenced
                              type: string
                            name:
                              description: Name is the name of resource being referenced
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                          x-kubernetes-map-type: atomic
                        dataSourceRef:
                          description: |-
                            dataSourceRef specifies the object from which to populate the volume with data, if a non-empty
                            volume is desired. This may be any object from a non-empty API group (non
                            core object) or a PersistentVolumeClaim object.
                            When this field is specified, volume binding will only succeed if the type of
                            the specified object matches some installed volume populator or dynamic
                            provisioner.
                            This field will replace the functionality of the dataSource field and as such
                            if both fields are non-empty, they must have the same value. For backwards
                            compatibility, when namespace isn't specified in dataSourceRef,
                            both fields (dataSource and dataSourceRef) will be set to the same
                            value automatically if one of them is empty and the other is non-empty.
                            When namespace is specified in dataSourceRef,
                            dataSource isn't set to the same value and must be empty.
                            There are three important differences between dataSource and dataSourceRef:
                            * While dataSource only allows two specific types of objects, dataSourceRef
                              allows any non-core object, as well as PersistentVolumeClaim objects.
                            * While dataSource ignores disallowed values (dropping them), dataSourceRef
                              preserves all values, and generates an error if a disallowed value is
                              specified.
                            * While dataSource only allows local objects, dataSourceRef allows objects
                              in any namespaces.
                            (Alpha) Using the namespace field of dataSourceRef requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                          properties:
                            apiGroup:
                              description: |-
                                APIGroup is the group for the resource being referenced.
                                If APIGroup is not specified, the specified Kind must be in the core API group.
                                For any other third-party types, APIGroup is required.
                              type: string
                            kind:
                              description: Kind is the type of resource being referenced
                              type: string
                            name:
                              description: Name is the name of resource being referenced
                              type: string
                            namespace:
                              description: |-
                                Namespace is the namespace of resource being referenced
                                Note that when a namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required in the referent namespace to allow that namespace's owner to accept the reference. See the ReferenceGrant documentation for details.
                                (Alpha) This field requires the CrossNamespaceVolumeDataSource feature gate to be enabled.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        resources:
                          description: |-
                            resources represents the minimum resources the volume should have.
                            Users are allowed to specify resource requirements
                            that are lower than previous value but must still be higher than capacity recorded in the
                            status field of the claim.
                            More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#resources
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: |-
                                Limits describes the maximum amount of compute resources allowed.
                                More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                              type: object
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: |-
                                Requests describes the minimum amount of compute resources required.
                                If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                              type: object
                          type: object
                        selector:
                          description: selector is a label query over volumes to consider
                            for binding.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        storageClassName:
                          description: |-
                            storageClassName is the name of the StorageClass required by the claim.
                            More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#class-1
                          type: string
                        volumeAttributesClassName:
                          description: |-
                            volumeAttributesClassName may be used to set the VolumeAttributesClass used by this claim.
                            If specified, the CSI driver will create or update the volume with the attributes defined
                            in the corresponding VolumeAttributesClass. This has a different purpose than storageClassName,
                            it can be changed after the claim is created. An empty string or nil value indicates that no
                            VolumeAttributesClass will be applied to the claim. If the claim enters an Infeasible error state,
                            this field can be reset to its previous value (including nil) to cancel the modification.
                            If the resource referred to by volumeAttributesClass does not exist, this PersistentVolumeClaim will be
                            set to a Pending state, as reflected by the modifyVolumeStatus field, until such as a resource
                            exists.
                            More info: https://kubernetes.io/docs/concepts/storage/volume-attributes-classes/
                          type: string
                        volumeMode:
                          description: |-
                            volumeMode defines what type of volume is required by the claim.
                            Value of Filesystem is implied when not included in claim spec.
                          type: string
                        volumeName:
                          description: volumeName is the binding reference to the
                            PersistentVolume backing this claim.
                          type: string
                      type: object
                  required:
                  - metadata
                  - spec
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            required:
            - template
            type: object
          status:
            default:
              observedGeneration: -1
            description: MinecraftStatefulSetStatus sums up the members.
            properties:
              bedrock:
                description: Bedrock has the address for Bedrock players.
                properties:
                  address:
                    description: Address is what players type, as HOST:PORT.
                    type: string
                  floodgate:
                    description: Floodgate is likewise kept.
                    type: string
                  geyser:
                    description: Geyser is the build that the newest pod has. The
                      next pod gets the same, unless the spec pins another.
                    type: string
                type: object
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              ingame:
                description: Ingame counts the claimed servers.
                format: int32
                type: integer
              maxPlayers:
                description: MaxPlayers is the number of players that the ready servers
                  can hold.
                format: int32
                type: integer
              moves:
                additionalProperties:
                  description: MoveReport is how one side's part in a move stands.
                    It goes back to the hub.
                  properties:
                    address:
                      description: Address is where this side's pod listens. The router
                        leads the move's stream to that of a target.
                      type: string
                    copied:
                      description: Copied is how many of the world's Total bytes the
                        target has.
                      format: int64
                      type: integer
                    id:
                      description: ID is that of the order.
                      type: string
                    key:
                      description: Key is this side's public key.
                      type: string
                    lastPlayedTime:
                      description: LastPlayedTime is when a copy that is left behind
                        last had a player.
                      format: date-time
                      type: string
                    message:
                      description: Message says what is waited for, or what is wrong.
                      type: string
                    phase:
                      description: MovePhase is how far one side of a move has come.
                      type: string
                    total:
                      format: int64
                      type: integer
                  required:
                  - id
                  - phase
                  type: object
                description: Moves has the status.move of the members that have one,
                  by their numbers.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              occupied:
                description: Occupied counts the servers that are in game, have players,
                  or may have.
                format: int32
                type: integer
              playerCount:
                description: PlayerCount is the number of players on all servers.
                format: int32
                type: integer
              ready:
                description: Ready counts the servers that are ready, not retiring
                  and not in game.
                format: int32
                type: integer
              replicas:
                description: Replicas counts all servers, retiring ones too.
                format: int32
                type: integer
              selector:
                description: Selector matches the members and their pods.
                type: string
              stoppedMembers:
                description: StoppedMembers is the spec.stoppedMembers that the members
                  have been given, so that one which is taken out starts again.
                items:
                  format: int32
                  type: integer
                type: array
                x-kubernetes-list-type: atomic
              updated:
                description: Updated counts the members that have restarted with the
                  current template, or need not.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name can have at most 57 characters, to leave room for its
            members' numbers
          rule: self.metadata.name.size() <= 57
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
