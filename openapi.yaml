openapi: 3.1.0
info:
  title: holdfast
  version: 0.1.0
  summary: Locks, semaphores and web sessions over HTTP, kept in Redis.
  description: |
    - A body is read as UTF-8 JSON whatever its `Content-Type`. An empty body is `{}`, a leading
      byte order mark is skipped, and duplicate keys are refused.
    - The options of lock and semaphore calls go in the query or in the body, under the same names.
      An unknown option, or one given twice with different values, gets a 400 that names it.
    - A name is one percent-encoded path segment: up to 256 bytes of UTF-8 without control
      characters, case-sensitive.
    - The caller's identity is the first of `Authorization`, `X-Session-Id`, `X-Auth-Token` and the
      `SESSION` cookie. It is a key: never validated or decoded, and stored only as its SHA-256.
    - Errors are RFC 9457 problems with a stable `code`. An unknown path is 404 `not_found`, and an
      unknown method is 405 `method_not_allowed` with `Allow`. `HEAD` works wherever `GET` does.
  license:
    name: MIT
    identifier: MIT
servers:
  - url: http://127.0.0.1:7200
    description: The default address
security:
  - {}
  - apiKey: []
tags:
  - name: locks
    description: Exclusive and shared locks. Holding one means holding a lease.
  - name: semaphores
    description: Counted permits, leased as locks are.
  - name: sessions
    description: JSON attributes that are found by the caller's identity.
  - name: dapr
    description: Dapr's lock API, on the same locks.
  - name: operations
    description: Probes, metrics and the dashboard.

paths:
  /v1/locks:
    get:
      operationId: listLocks
      tags: [locks]
      summary: List the locks that are in use
      description: Follow `cursor` until it is null. Each item shows at most 10 holders.
      parameters: &listParameters
        - $ref: '#/components/parameters/prefix'
        - $ref: '#/components/parameters/count'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: A page, in no particular order.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/LockPage' }
        '400': &invalid { $ref: '#/components/responses/Invalid' }
        4XX: &refused { $ref: '#/components/responses/Refused' }
        '503': &unavailable { $ref: '#/components/responses/Unavailable' }

  /v1/locks/{name}:
    parameters:
      - &name { $ref: '#/components/parameters/name' }
    get:
      operationId: inspectLock
      tags: [locks]
      summary: Show who holds a lock
      description: An idle lock has no holders. `count` and `cursor` page through the holders.
      parameters: &inspectParameters
        - $ref: '#/components/parameters/perCaller'
        - $ref: '#/components/parameters/caller'
        - $ref: '#/components/parameters/count'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: The lock.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Lock' }
        '400': *invalid
        4XX: *refused
        '503': *unavailable

  /v1/locks/{name}/leases:
    parameters: [*name]
    post:
      operationId: acquireLock
      tags: [locks]
      summary: Acquire a lock
      description: Waiters are served in the order they reached Redis. Hanging up leaves the queue.
      parameters: &lockParameters
        - $ref: '#/components/parameters/ttl'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/hold'
        - $ref: '#/components/parameters/onClose'
        - $ref: '#/components/parameters/mode'
        - $ref: '#/components/parameters/reentrant'
        - $ref: '#/components/parameters/perCaller'
        - $ref: '#/components/parameters/label'
      requestBody: { $ref: '#/components/requestBodies/LockOptions' }
      responses:
        '201': { $ref: '#/components/responses/LockGranted' }
        '400': *invalid
        '409': { $ref: '#/components/responses/LockConflict' }
        '429': { $ref: '#/components/responses/Full' }
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: releaseCallerLock
      tags: [locks]
      summary: Release every lease that the caller holds on a lock
      security: &identified
        - bearer: []
        - sessionId: []
        - authToken: []
        - cookie: []
        - { apiKey: [], bearer: [] }
        - { apiKey: [], sessionId: [] }
        - { apiKey: [], authToken: [] }
        - { apiKey: [], cookie: [] }
      parameters: &releaseParameters
        - $ref: '#/components/parameters/perCaller'
      responses: &releaseResponses
        '204': { description: Released. }
        '400': *invalid
        '410': &notHeld { $ref: '#/components/responses/NotHeld' }
        4XX: *refused
        '503': *unavailable

  /v1/locks/{name}/leases/{id}:
    parameters: &leasePath
      - *name
      - $ref: '#/components/parameters/id'
    put:
      operationId: acquireLockById
      tags: [locks]
      summary: Acquire a lock with the client's own lease id
      description: &byId >-
        Safe to retry, through any instance, with the same identity and options. A repeat keeps the
        place in the queue, or restarts the `ttl` of the lease that is held. The newest request for
        an id owns it. An id whose lease has ended starts a new one.
      parameters: *lockParameters
      requestBody: { $ref: '#/components/requestBodies/LockOptions' }
      responses:
        '200': { $ref: '#/components/responses/LockHeld' }
        '201': { $ref: '#/components/responses/LockGranted' }
        '400': *invalid
        '409': { $ref: '#/components/responses/LockConflict' }
        '429': { $ref: '#/components/responses/Full' }
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: releaseLock
      tags: [locks]
      summary: Release a lock, or leave its queue
      parameters: *releaseParameters
      responses: *releaseResponses

  /v1/locks/{name}/leases/{id}/renew:
    parameters: *leasePath
    post:
      operationId: renewLock
      tags: [locks]
      summary: Renew a lock's lease
      description: &renew >-
        Sets the time left to `ttl`, and never adds to it. A `ttl` given here becomes the lease's
        own.
      parameters: &renewParameters
        - $ref: '#/components/parameters/renewTtl'
        - $ref: '#/components/parameters/hold'
        - $ref: '#/components/parameters/onClose'
        - $ref: '#/components/parameters/perCaller'
      requestBody: { $ref: '#/components/requestBodies/RenewOptions' }
      responses:
        '200': { $ref: '#/components/responses/LockHeld' }
        '400': *invalid
        '410': *notHeld
        4XX: *refused
        '503': *unavailable

  /v1/locks/{name}/holders/{fence}:
    parameters: &holderPath
      - *name
      - $ref: '#/components/parameters/fence'
    delete:
      operationId: breakLock
      tags: [locks]
      summary: Break every lease with this fence
      description: &break The next holder may overlap the broken one until that one notices.
      parameters: &breakParameters
        - $ref: '#/components/parameters/perCaller'
        - $ref: '#/components/parameters/caller'
      responses: &breakResponses
        '204': { description: Broken. }
        '400': *invalid
        '410': *notHeld
        4XX: *refused
        '503': *unavailable

  /v1/semaphores:
    get:
      operationId: listSemaphores
      tags: [semaphores]
      summary: List the semaphores that are in use or configured
      description: Follow `cursor` until it is null. Each item shows at most 10 holders.
      parameters: *listParameters
      responses:
        '200':
          description: A page, in no particular order.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SemaphorePage' }
        '400': *invalid
        4XX: *refused
        '503': *unavailable

  /v1/semaphores/{name}:
    parameters: [*name]
    get:
      operationId: inspectSemaphore
      tags: [semaphores]
      summary: Show a semaphore and its holders
      parameters: *inspectParameters
      responses:
        '200': { $ref: '#/components/responses/Semaphore' }
        '400': *invalid
        '404': &noSemaphore { $ref: '#/components/responses/NoSemaphore' }
        4XX: *refused
        '503': *unavailable
    put:
      operationId: configureSemaphore
      tags: [semaphores]
      summary: Create or resize a semaphore
      description: >-
        Answers 201 unless a limit had been set this way before. Growing wakes waiters. Shrinking
        takes no permits back, and waiters that can no longer fit get `exceeds_limit`.
      parameters:
        - $ref: '#/components/parameters/limit'
        - name: If-None-Match
          in: header
          description: Only create.
          schema: { type: string, const: '*' }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                limit: { $ref: '#/components/schemas/Permits' }
            example: { limit: 10 }
      responses:
        '200': { $ref: '#/components/responses/Semaphore' }
        '201': { $ref: '#/components/responses/Semaphore' }
        '400': *invalid
        '412': { $ref: '#/components/responses/AlreadyExists' }
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: removeSemaphore
      tags: [semaphores]
      summary: Remove an idle semaphore
      responses:
        '204': { description: Removed. }
        '400': *invalid
        '404': *noSemaphore
        '409': { $ref: '#/components/responses/InUse' }
        4XX: *refused
        '503': *unavailable

  /v1/semaphores/{name}/leases:
    parameters: [*name]
    post:
      operationId: acquirePermits
      tags: [semaphores]
      summary: Acquire permits
      description: Waiters are served in the order they reached Redis. Hanging up leaves the queue.
      parameters: &permitParameters
        - $ref: '#/components/parameters/ttl'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/hold'
        - $ref: '#/components/parameters/onClose'
        - $ref: '#/components/parameters/permits'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/perCaller'
        - $ref: '#/components/parameters/label'
      requestBody: { $ref: '#/components/requestBodies/PermitOptions' }
      responses:
        '201': { $ref: '#/components/responses/PermitsGranted' }
        '400': *invalid
        '404': *noSemaphore
        '409': { $ref: '#/components/responses/PermitConflict' }
        '429': { $ref: '#/components/responses/Full' }
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: releaseCallerPermits
      tags: [semaphores]
      summary: Release every lease that the caller holds on a semaphore
      security: *identified
      parameters: *releaseParameters
      responses: *releaseResponses

  /v1/semaphores/{name}/leases/{id}:
    parameters: *leasePath
    put:
      operationId: acquirePermitsById
      tags: [semaphores]
      summary: Acquire permits with the client's own lease id
      description: *byId
      parameters: *permitParameters
      requestBody: { $ref: '#/components/requestBodies/PermitOptions' }
      responses:
        '200': { $ref: '#/components/responses/PermitsHeld' }
        '201': { $ref: '#/components/responses/PermitsGranted' }
        '400': *invalid
        '404': *noSemaphore
        '409': { $ref: '#/components/responses/PermitConflict' }
        '429': { $ref: '#/components/responses/Full' }
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: releasePermits
      tags: [semaphores]
      summary: Release permits, or leave the queue
      parameters: *releaseParameters
      responses: *releaseResponses

  /v1/semaphores/{name}/leases/{id}/renew:
    parameters: *leasePath
    post:
      operationId: renewPermits
      tags: [semaphores]
      summary: Renew the lease on permits
      description: *renew
      parameters: *renewParameters
      requestBody: { $ref: '#/components/requestBodies/RenewOptions' }
      responses:
        '200': { $ref: '#/components/responses/PermitsHeld' }
        '400': *invalid
        '410': *notHeld
        4XX: *refused
        '503': *unavailable

  /v1/semaphores/{name}/holders/{fence}:
    parameters: *holderPath
    delete:
      operationId: breakPermits
      tags: [semaphores]
      summary: Break the lease with this fence
      description: *break
      parameters: *breakParameters
      responses: *breakResponses

  /v1/session:
    post:
      operationId: createSession
      tags: [sessions]
      summary: Create a session
      description: >-
        The only call that creates one. Without an identity header it generates an id. It ignores
        cookies, so that a planted one cannot fix the id.
      security:
        - {}
        - apiKey: []
        - bearer: []
        - sessionId: []
        - authToken: []
        - { apiKey: [], bearer: [] }
        - { apiKey: [], sessionId: [] }
        - { apiKey: [], authToken: [] }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                data: { $ref: '#/components/schemas/Attributes' }
                ttl: { $ref: '#/components/schemas/Duration' }
                max_age: { $ref: '#/components/schemas/Duration' }
                principal: { $ref: '#/components/schemas/Principal' }
            example: { data: { cart: [] }, principal: user-7, ttl: 30m, max_age: 12h }
      responses:
        '201': { $ref: '#/components/responses/NewSession' }
        '400': *invalid
        '409': { $ref: '#/components/responses/AlreadyExists' }
        4XX: *refused
        '503': *unavailable
    get:
      operationId: readSession
      tags: [sessions]
      summary: Read the session, and restart its idle timer
      security: *identified
      parameters:
        - $ref: '#/components/parameters/touch'
      responses:
        '200': { $ref: '#/components/responses/Session' }
        '400': *invalid
        '404': &noSession { $ref: '#/components/responses/NoSession' }
        4XX: *refused
        '503': *unavailable
    put:
      operationId: replaceSession
      tags: [sessions]
      summary: Replace all attributes
      description: Left out, `ttl` and `principal` stay as they are.
      security: *identified
      parameters: &conditional
        - $ref: '#/components/parameters/ifMatch'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [data]
              additionalProperties: false
              properties: &sessionChanges
                data: { $ref: '#/components/schemas/Attributes' }
                ttl: { $ref: '#/components/schemas/Duration' }
                principal: { $ref: '#/components/schemas/Principal' }
            example: { data: { cart: [book] } }
      responses: &sessionWriteResponses
        '200': { $ref: '#/components/responses/Session' }
        '400': *invalid
        '404': *noSession
        '412': &versionMismatch { $ref: '#/components/responses/VersionMismatch' }
        4XX: *refused
        '503': *unavailable
    patch:
      operationId: patchSession
      tags: [sessions]
      summary: Change some attributes
      description: Replaces the attributes named in `data`, removes those set to null, keeps the rest.
      security: *identified
      parameters: *conditional
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: *sessionChanges
            example: { data: { theme: dark, coupon: null } }
      responses: *sessionWriteResponses
    delete:
      operationId: deleteSession
      tags: [sessions]
      summary: Log out
      security: *identified
      parameters: *conditional
      responses:
        '204': { description: 'The session is gone, or there was none.' }
        '400': *invalid
        '412': *versionMismatch
        4XX: *refused
        '503': *unavailable

  /v1/session/data/{attribute}:
    parameters:
      - name: attribute
        in: path
        required: true
        schema: { $ref: '#/components/schemas/Name' }
        example: cart
    get:
      operationId: readAttribute
      tags: [sessions]
      summary: Read one attribute
      security: *identified
      parameters:
        - $ref: '#/components/parameters/touch'
      responses:
        '200':
          description: The value, byte for byte as it was written.
          headers: &versioned
            ETag: { $ref: '#/components/headers/ETag' }
          content: &anyValue
            application/json:
              schema: {}
              example: [book]
        '400': *invalid
        '404': { $ref: '#/components/responses/NoAttribute' }
        4XX: *refused
        '503': *unavailable
    put:
      operationId: writeAttribute
      tags: [sessions]
      summary: Write one attribute
      security: *identified
      parameters: *conditional
      requestBody:
        required: true
        content: *anyValue
      responses: &attributeWriteResponses
        '204':
          description: Done.
          headers: *versioned
        '400': *invalid
        '404': *noSession
        '412': *versionMismatch
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: deleteAttribute
      tags: [sessions]
      summary: Remove one attribute
      security: *identified
      parameters: *conditional
      responses: *attributeWriteResponses

  /v1/session/touch:
    post:
      operationId: touchSession
      tags: [sessions]
      summary: Restart the idle timer
      description: The `ETag` stays as it is.
      security: *identified
      parameters:
        - $ref: '#/components/parameters/ifMatch'
        - name: ttl
          in: query
          description: The new idle time, here or in the body.
          schema: { $ref: '#/components/schemas/Duration' }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ttl: { $ref: '#/components/schemas/Duration' }
            example: { ttl: 1h }
      responses: *attributeWriteResponses

  /v1/session/check:
    get:
      operationId: checkSession
      tags: [sessions]
      summary: Answer a proxy's authentication subrequest
      description: Touches the session. It is exempt from the `Host` and cross-site checks.
      security: *identified
      responses:
        '204':
          description: The session exists and has a principal.
          headers:
            X-Principal:
              description: The principal, percent-encoded.
              required: true
              schema: { type: string, pattern: '^[A-Za-z0-9._~%-]+$' }
              example: user-7
        '400': *invalid
        '401': { $ref: '#/components/responses/NotLoggedIn' }
        4XX: *refused
        '503': *unavailable

  /v1/session/rotate:
    post:
      operationId: rotateSession
      tags: [sessions]
      summary: Move the session to a new id
      description: The old id stops working. `max_age` still counts from the session's creation.
      security: *identified
      parameters: *conditional
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id:
                  type: string
                  minLength: 1
                  description: The new id, such as a refreshed token. Generated if left out.
            example: {}
      responses:
        '200': { $ref: '#/components/responses/NewSession' }
        '400': *invalid
        '404': *noSession
        '409': { $ref: '#/components/responses/AlreadyExists' }
        '412': *versionMismatch
        4XX: *refused
        '503': *unavailable

  /v1/principals/{principal}/sessions:
    parameters:
      - name: principal
        in: path
        required: true
        schema: { $ref: '#/components/schemas/Name' }
        example: user-7
    get:
      operationId: listPrincipalSessions
      tags: [sessions]
      summary: List one user's sessions, without their ids
      parameters:
        - $ref: '#/components/parameters/count'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SessionPage' }
        '400': *invalid
        4XX: *refused
        '503': *unavailable
    delete:
      operationId: deletePrincipalSessions
      tags: [sessions]
      summary: Log one user out everywhere
      responses:
        '200':
          description: How many sessions ended.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties:
                  deleted: { $ref: '#/components/schemas/Count' }
              example: { deleted: 2 }
        '400': *invalid
        4XX: *refused
        '503': *unavailable

  /v1.0-alpha1/lock/{store}:
    parameters:
      - $ref: '#/components/parameters/store'
    post:
      operationId: daprLock
      tags: [dapr]
      summary: Try to take a lock
      security: &dapr
        - {}
        - daprToken: []
        - apiKey: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [resourceId, lockOwner, expiryInSeconds]
              properties:
                resourceId: { $ref: '#/components/schemas/Name' }
                lockOwner: { type: string, minLength: 1 }
                expiryInSeconds: { type: integer, minimum: 1, maximum: 604800 }
            example: { resourceId: deploy, lockOwner: worker-1, expiryInSeconds: 60 }
      responses:
        '200':
          description: False if the lock is held, even by this owner.
          content:
            application/json:
              schema:
                type: object
                required: [success]
                properties:
                  success: { type: boolean }
              example: { success: true }
        '400': &daprError { $ref: '#/components/responses/DaprError' }
        4XX: *refused
        '500': *daprError
        '503': *unavailable

  /v1.0-alpha1/unlock/{store}:
    parameters:
      - $ref: '#/components/parameters/store'
    post:
      operationId: daprUnlock
      tags: [dapr]
      summary: Release a lock
      security: *dapr
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [resourceId, lockOwner]
              properties:
                resourceId: { $ref: '#/components/schemas/Name' }
                lockOwner: { type: string, minLength: 1 }
            example: { resourceId: deploy, lockOwner: worker-1 }
      responses:
        '200':
          description: 0 done, 1 no such lock, 2 held by another, 3 internal error.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: { type: integer, enum: [0, 1, 2, 3] }
              example: { status: 0 }
        '400': *daprError
        4XX: *refused
        '500': *daprError
        '503': *unavailable

  /v1.0/healthz:
    get:
      operationId: daprHealth
      tags: [dapr]
      summary: Dapr's health check
      security: *dapr
      responses: &daprHealthResponses
        '204': { description: The service is up. }
        4XX: *refused
        '503': *unavailable

  /v1.0/healthz/outbound:
    get:
      operationId: daprOutboundHealth
      tags: [dapr]
      summary: Dapr's outbound health check
      security: *dapr
      responses: *daprHealthResponses

  /v1.0/metadata:
    get:
      operationId: daprMetadata
      tags: [dapr]
      summary: Dapr's metadata, which its JavaScript SDK asks for first
      security: *dapr
      responses:
        '200':
          description: A description of the sidecar.
          content:
            application/json:
              schema: { type: object }
              example: { id: holdfast }
        4XX: *refused

  /healthz:
    get:
      operationId: health
      tags: [operations]
      summary: Whether the process is up
      security: []
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: { type: string, const: ok }
              example: { status: ok }
        4XX: *refused

  /readyz:
    get:
      operationId: ready
      tags: [operations]
      summary: Whether the service can grant now
      security: []
      responses:
        '200':
          description: It can.
          content:
            application/json:
              schema:
                type: object
                required: [status, redis]
                properties:
                  status: { type: string, const: ready }
                  redis: { type: string, enum: [single, replicas, sentinel, cluster] }
              example: { status: ready, redis: single }
        4XX: *refused
        '503': *unavailable

  /metrics:
    get:
      operationId: metrics
      tags: [operations]
      summary: Metrics, in Prometheus's text format
      security:
        - {}
        - apiKey: []
        - scrapeKey: []
      responses:
        '200':
          description: The metrics of this instance.
          content:
            text/plain:
              schema: { type: string }
              example: |
                # TYPE holdfast_waiters gauge
                holdfast_waiters 0
        4XX: *refused

  /openapi.yaml:
    get:
      operationId: openapi
      tags: [operations]
      summary: This document
      responses:
        '200':
          description: The OpenAPI description.
          content:
            application/yaml:
              schema: { type: string }
        4XX: *refused

  /ui:
    get:
      operationId: dashboard
      tags: [operations]
      summary: Go to the dashboard
      security: []
      responses:
        '302':
          description: The dashboard is at `/ui/`.
          headers:
            Location: { $ref: '#/components/headers/Location' }
        4XX: *refused

  /ui/:
    get:
      operationId: dashboardIndex
      tags: [operations]
      summary: The dashboard
      security: []
      responses:
        '200':
          description: Its page.
          headers: &confined
            Content-Security-Policy:
              description: Nothing is loaded from elsewhere.
              required: true
              schema: { type: string, pattern: "default-src 'self'" }
          content:
            text/html: &text
              schema: { type: string }
        4XX: *refused

  /ui/{file}:
    get:
      operationId: dashboardFile
      tags: [operations]
      summary: One of the dashboard's static files
      security: []
      parameters:
        - name: file
          in: path
          required: true
          schema: { type: string }
          example: index.html
      responses:
        '200':
          description: The file.
          headers: *confined
          content:
            text/html: *text
            text/css: *text
            text/javascript: *text
            image/svg+xml: *text
        '404':
          description: There is no such file.
          headers: *confined
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
                properties: { code: { enum: [not_found] } }
        4XX: *refused

components:
  securitySchemes:
    apiKey:
      type: apiKey
      in: header
      name: X-Api-Key
      description: Needed when the service was started with a key.
    daprToken:
      type: apiKey
      in: header
      name: dapr-api-token
      description: Stands for `X-Api-Key`.
    scrapeKey:
      type: http
      scheme: bearer
      description: The API key, in the form that Prometheus sends. Only `/metrics` takes it.
    bearer:
      type: http
      scheme: bearer
      description: The caller's identity. `--token-header` names another header.
    sessionId:
      type: apiKey
      in: header
      name: X-Session-Id
      description: The caller's identity, if there is no `Authorization`.
    authToken:
      type: apiKey
      in: header
      name: X-Auth-Token
      description: The caller's identity, if there is no `X-Session-Id` either.
    cookie:
      type: apiKey
      in: cookie
      name: SESSION
      description: The caller's identity, if no header gives it. `--session-cookie` names another.

  parameters:
    name:
      name: name
      in: path
      required: true
      schema: { $ref: '#/components/schemas/Name' }
      example: deploy
    id:
      name: id
      in: path
      required: true
      schema: { $ref: '#/components/schemas/LeaseId' }
    fence:
      name: fence
      in: path
      required: true
      schema: { $ref: '#/components/schemas/Fence' }
    store:
      name: store
      in: path
      required: true
      description: Any name is accepted; all stand for the same locks.
      schema: { type: string }
      example: lockstore
    ttl:
      name: ttl
      in: query
      description: The length of the lease from its grant, 100 ms to 7 days. 30 s by default.
      schema: { $ref: '#/components/schemas/Duration' }
    renewTtl:
      name: ttl
      in: query
      description: The time left from now, 100 ms to 7 days. The lease's own by default.
      schema: { $ref: '#/components/schemas/Duration' }
    wait:
      name: wait
      in: query
      description: How long to queue. 0 by default; `forever` is allowed.
      schema: { $ref: '#/components/schemas/Duration' }
    hold:
      name: hold
      in: query
      description: Answer with a stream, and renew the lease every third of `ttl` while it is open.
      schema: { type: boolean, default: false }
    onClose:
      name: on_close
      in: query
      description: With `hold`, what happens to the lease when the connection closes.
      schema: { $ref: '#/components/schemas/OnClose' }
    mode:
      name: mode
      in: query
      description: '`exclusive` by default. `shared` admits many holders, through the same queue.'
      schema: { $ref: '#/components/schemas/Mode' }
    reentrant:
      name: reentrant
      in: query
      description: >-
        If the caller's identity holds this exclusive lock, grant another lease at once with the
        same fence. The lock is free when all have ended.
      schema: { type: boolean, default: false }
    perCaller:
      name: per_caller
      in: query
      description: >-
        The name is private to the caller's identity. Later calls on the lease need the same
        identity and this option.
      schema: { type: boolean, default: false }
    caller:
      name: caller
      in: query
      description: Selects a `per_caller` name by the `caller` that a list shows.
      schema: { $ref: '#/components/schemas/Caller' }
    permits:
      name: permits
      in: query
      description: Taken all together or not at all. 1 by default.
      schema: { $ref: '#/components/schemas/Permits' }
    limit:
      name: limit
      in: query
      description: >-
        How many permits there are. On an acquire, it makes a semaphore that disappears when idle;
        a limit set by `PUT` overrides it.
      schema: { $ref: '#/components/schemas/Permits' }
    label:
      name: label
      in: query
      description: Free text for people, shown by inspect.
      schema: { $ref: '#/components/schemas/Label' }
    prefix:
      name: prefix
      in: query
      description: Only names that start with this text.
      schema: { type: string }
    count:
      name: count
      in: query
      description: The most entries on a page. A page that is not the last may have fewer.
      schema: { type: integer, minimum: 1, maximum: 1000, default: 100 }
    cursor:
      name: cursor
      in: query
      description: The `cursor` of the page before.
      schema: { type: string }
    touch:
      name: touch
      in: query
      description: With false, the idle timer runs on.
      schema: { type: boolean, default: true }
    ifMatch:
      name: If-Match
      in: header
      description: Only if the session still has this `ETag`.
      schema: { type: string }

  headers:
    Location:
      description: Where to find it.
      required: true
      schema: { type: string }
    ETag:
      description: The session's version. A re-created session never repeats an earlier one's.
      required: true
      schema: { type: string, pattern: '^"[^"]+"$' }
    RetryAfter:
      description: Seconds to wait before trying again.
      required: true
      schema: { type: integer, minimum: 1 }
    Authenticate:
      description: Sent with a 401.
      schema: { type: string }

  requestBodies:
    LockOptions:
      description: The same options as in the query.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              ttl: { $ref: '#/components/schemas/Duration' }
              wait: { $ref: '#/components/schemas/Duration' }
              hold: { type: boolean }
              on_close: { $ref: '#/components/schemas/OnClose' }
              mode: { $ref: '#/components/schemas/Mode' }
              reentrant: { type: boolean }
              per_caller: { type: boolean }
              label: { $ref: '#/components/schemas/Label' }
          example: { ttl: 5m, wait: 1m, label: release 1.4 }
    PermitOptions:
      description: The same options as in the query.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              permits: { $ref: '#/components/schemas/Permits' }
              limit: { $ref: '#/components/schemas/Permits' }
              ttl: { $ref: '#/components/schemas/Duration' }
              wait: { $ref: '#/components/schemas/Duration' }
              hold: { type: boolean }
              on_close: { $ref: '#/components/schemas/OnClose' }
              per_caller: { type: boolean }
              label: { $ref: '#/components/schemas/Label' }
          example: { limit: 10, permits: 2, wait: 5 }
    RenewOptions:
      description: The same options as in the query.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              ttl: { $ref: '#/components/schemas/Duration' }
              hold: { type: boolean }
              on_close: { $ref: '#/components/schemas/OnClose' }
              per_caller: { type: boolean }
          example: { ttl: 5m }

  responses:
    LockGranted:
      description: &granted >-
        The new lease; its bare id with `Accept: text/plain`; or with `hold`, a stream of events.
      headers: &located
        Location: { $ref: '#/components/headers/Location' }
      content: &lockLease
        application/json:
          schema: { $ref: '#/components/schemas/LockLease' }
        text/plain: &bareId
          schema: { $ref: '#/components/schemas/LeaseId' }
        application/x-ndjson: &events
          schema: { $ref: '#/components/schemas/Event' }
    LockHeld:
      description: &held The lease that was already held, with the same fence.
      content: *lockLease
    PermitsGranted:
      description: *granted
      headers: *located
      content: &permitLease
        application/json:
          schema: { $ref: '#/components/schemas/PermitLease' }
        text/plain: *bareId
        application/x-ndjson: *events
    PermitsHeld:
      description: *held
      content: *permitLease
    Semaphore:
      description: The semaphore.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Semaphore' }
    Session:
      description: The session.
      headers: *versioned
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Session' }
    NewSession:
      description: The session under its new id. Create gives `id` only when it generated it.
      headers:
        ETag: { $ref: '#/components/headers/ETag' }
        X-Session-Id:
          description: The id, when it was generated.
          schema: { type: string }
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Session' }

    Invalid:
      description: The request is malformed, and changed nothing.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [invalid_request, invalid_json] } }
    Refused:
      description: |
        Any call can be refused:
        - 401 `bad_api_key`; `identity_required` if the call or one of its options needs an identity
        - 403 `forbidden_origin`: without a key, a cross-site request or a `Host` that is not local
        - 404 `not_found`, 405 `method_not_allowed`, 408 `request_timeout`
        - 413 and 431 `too_large`
      headers:
        WWW-Authenticate: { $ref: '#/components/headers/Authenticate' }
        Allow:
          description: Sent with a 405.
          schema: { type: string }
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties:
              code:
                enum:
                  - bad_api_key
                  - identity_required
                  - forbidden_origin
                  - not_found
                  - method_not_allowed
                  - request_timeout
                  - too_large
    NotLoggedIn:
      description: There is no session, or it has no principal.
      headers:
        WWW-Authenticate: { $ref: '#/components/headers/Authenticate' }
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [no_session, bad_api_key] } }
    NoSemaphore:
      description: No `PUT` and no `limit` option has given the semaphore a limit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [no_semaphore] } }
    NoSession:
      description: The session was logged out, rotated away, expired or never created.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [no_session] } }
    NoAttribute:
      description: There is no such session, or no such attribute in it.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [no_session, no_attribute] } }
    LockConflict:
      description: |
        - `locked`: it is busy, or the wait ran out
        - `cancelled`: the request was taken out of the queue, or a newer one has its id
        - `lease_id_in_use`: by another identity, or with other options
      headers:
        Retry-After:
          description: Sent with `locked`.
          schema: { type: integer, minimum: 1 }
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [locked, cancelled, lease_id_in_use] } }
    PermitConflict:
      description: |
        - `exceeds_limit`: more permits than the semaphore has
        - `limit_mismatch`: it is in use with another `limit`
        - `cancelled` and `lease_id_in_use`: as for locks
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties:
              code:
                enum:
                  - exceeds_limit
                  - limit_mismatch
                  - cancelled
                  - lease_id_in_use
    InUse:
      description: The semaphore has holders or waiters.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [in_use] } }
    AlreadyExists:
      description: It exists already, and was left as it is.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [already_exists] } }
    NotHeld:
      description: The lease was released, expired, broken or never granted.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [not_held] } }
    VersionMismatch:
      description: The session has changed since that `ETag`.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [version_mismatch] } }
    Full:
      description: Too few permits are free, or the name has 100,000 waiters.
      headers:
        Retry-After: { $ref: '#/components/headers/RetryAfter' }
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [no_permits, queue_full] } }
    Unavailable:
      description: Nothing happened, except with `outcome_unknown`, when it may have.
      headers:
        Retry-After: { $ref: '#/components/headers/RetryAfter' }
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
            properties: { code: { enum: [unavailable, overloaded, outcome_unknown] } }
    DaprError:
      description: An error in Dapr's form.
      content:
        application/json:
          schema:
            type: object
            required: [errorCode, message]
            properties:
              errorCode: { type: string, enum: [ERR_MALFORMED_REQUEST, ERR_TRY_LOCK, ERR_UNLOCK] }
              message: { type: string }
          example: { errorCode: ERR_MALFORMED_REQUEST, message: lockOwner is required }

  schemas:
    Name:
      type: string
      description: Up to 256 bytes of UTF-8 without control characters.
      minLength: 1
      maxLength: 256
    Label:
      type: string
      description: Up to 256 bytes of UTF-8 without control characters.
      maxLength: 256
    Principal:
      type: [string, 'null']
      description: The user whom the session belongs to. The rules for names apply.
      minLength: 1
      maxLength: 256
    LeaseId:
      type: string
      description: Knowing it is what allows renewing and releasing, so it should be random.
      pattern: '^[A-Za-z0-9._-]{16,128}$'
      examples: [5d0c1a7be3f94c62a8b7410e9f3d2c55]
    Fence:
      type: integer
      description: Greater than every earlier fence on this name, re-entry aside.
      minimum: 1
      maximum: 9007199254740991
      examples: [1798884000123456]
    Caller:
      type: string
      description: An opaque stand-in for the identity that a `per_caller` name belongs to.
      pattern: '^[0-9a-f]{32}$'
    Duration:
      type: [number, string]
      description: >-
        Seconds, or a number with the unit `ms`, `s`, `m`, `h` or `d`. Where no end is allowed, it is
        -1 or `forever`.
      examples: [30, 0.5, 500ms, 5m, forever]
    Seconds:
      type: number
      minimum: 0
    SecondsOrNever:
      type: number
      description: Seconds, or -1 for no end.
      minimum: -1
    Timestamp:
      type: string
      format: date-time
      description: By Redis's clock, in UTC.
      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$'
    Count:
      type: integer
      minimum: 0
    Permits:
      type: integer
      minimum: 1
      maximum: 1000000
    Mode:
      type: string
      enum: [exclusive, shared]
    OnClose:
      type: string
      enum: [expire, release]
    Cursor:
      type: [string, 'null']
      description: Pass it back for the next page. It is null on the last.

    LockLease:
      type: object
      required: [name, lease, fence, mode, ttl, expires_in]
      properties:
        name: { $ref: '#/components/schemas/Name' }
        lease: { $ref: '#/components/schemas/LeaseId' }
        fence: { $ref: '#/components/schemas/Fence' }
        mode: { $ref: '#/components/schemas/Mode' }
        ttl: { $ref: '#/components/schemas/Seconds' }
        expires_in: { $ref: '#/components/schemas/Seconds' }
      examples:
        - name: deploy
          lease: 5d0c1a7be3f94c62a8b7410e9f3d2c55
          fence: 1798884000123456
          mode: exclusive
          ttl: 300
          expires_in: 300
    PermitLease:
      type: object
      required: [name, lease, fence, permits, ttl, expires_in]
      properties:
        permits: { $ref: '#/components/schemas/Permits' }
        name: { $ref: '#/components/schemas/Name' }
        lease: { $ref: '#/components/schemas/LeaseId' }
        fence: { $ref: '#/components/schemas/Fence' }
        ttl: { $ref: '#/components/schemas/Seconds' }
        expires_in: { $ref: '#/components/schemas/Seconds' }
      examples:
        - name: exports
          lease: 0b9e44d1c7a2485f93d6e1f07a5c8b23
          fence: 1798884000234567
          permits: 2
          ttl: 30
          expires_in: 30

    Event:
      description: >-
        One line of a `hold` stream. The first is `held`, and the last is `released`, `lost` or
        `detached`. Treat a bare end of the stream as `detached`, and silence until the last
        `expires_in` is nearly spent as `lost`.
      oneOf:
        - $ref: '#/components/schemas/HeldEvent'
        - $ref: '#/components/schemas/RenewedEvent'
        - $ref: '#/components/schemas/LostEvent'
        - $ref: '#/components/schemas/EndEvent'
    HeldEvent:
      type: object
      description: The lease, with `mode` for a lock and `permits` for a semaphore.
      required: [event, name, lease, fence, ttl, expires_in]
      properties:
        event: { type: string, const: held }
        name: { $ref: '#/components/schemas/Name' }
        lease: { $ref: '#/components/schemas/LeaseId' }
        fence: { $ref: '#/components/schemas/Fence' }
        mode: { $ref: '#/components/schemas/Mode' }
        permits: { $ref: '#/components/schemas/Permits' }
        ttl: { $ref: '#/components/schemas/Seconds' }
        expires_in: { $ref: '#/components/schemas/Seconds' }
    RenewedEvent:
      type: object
      required: [event, expires_in]
      properties:
        event: { type: string, const: renewed }
        expires_in: { $ref: '#/components/schemas/Seconds' }
      examples:
        - { event: renewed, expires_in: 30 }
    LostEvent:
      type: object
      description: Stop using the resource. `unconfirmed` comes with a sixth of `ttl` still left.
      required: [event, reason]
      properties:
        event: { type: string, const: lost }
        reason: { type: string, enum: [broken, not_held, unconfirmed] }
      examples:
        - { event: lost, reason: broken }
    EndEvent:
      type: object
      description: >-
        After `detached` the lease stands: the service is stopping, or a newer request has the id.
        Renew it through any instance.
      required: [event]
      properties:
        event: { type: string, enum: [released, detached] }

    Holder:
      type: object
      description: With `mode` on a lock, and `permits` on a semaphore.
      required: [fence, label, acquired_at, expires_in]
      properties:
        fence: { $ref: '#/components/schemas/Fence' }
        mode: { $ref: '#/components/schemas/Mode' }
        permits: { $ref: '#/components/schemas/Permits' }
        label: { type: [string, 'null'] }
        acquired_at: { $ref: '#/components/schemas/Timestamp' }
        expires_in: { $ref: '#/components/schemas/Seconds' }
    Holders:
      type: array
      description: One page, in fence order. `holding` is their total.
      items: { $ref: '#/components/schemas/Holder' }
    Lock:
      type: object
      required: [name, holders, holding, waiting, cursor]
      properties:
        name: { $ref: '#/components/schemas/Name' }
        caller: { $ref: '#/components/schemas/Caller' }
        holders: { $ref: '#/components/schemas/Holders' }
        holding: { $ref: '#/components/schemas/Count' }
        waiting: { $ref: '#/components/schemas/Count' }
        cursor: { $ref: '#/components/schemas/Cursor' }
      examples:
        - name: deploy
          holders:
            - fence: 1798884000123456
              mode: exclusive
              label: release 1.4
              acquired_at: '2027-01-02T10:00:00.123Z'
              expires_in: 287.5
          holding: 1
          waiting: 2
          cursor: null
    Semaphore:
      type: object
      required: [name, limit, available, holders, holding, waiting, cursor]
      properties:
        name: { $ref: '#/components/schemas/Name' }
        caller: { $ref: '#/components/schemas/Caller' }
        limit: { $ref: '#/components/schemas/Permits' }
        available: { $ref: '#/components/schemas/Count' }
        holders: { $ref: '#/components/schemas/Holders' }
        holding: { $ref: '#/components/schemas/Count' }
        waiting: { $ref: '#/components/schemas/Count' }
        cursor: { $ref: '#/components/schemas/Cursor' }
      examples:
        - { name: exports, limit: 10, available: 10, holders: [], holding: 0, waiting: 0, cursor: null }
    LockPage:
      type: object
      required: [items, cursor]
      properties:
        items: { type: array, items: { $ref: '#/components/schemas/Lock' } }
        cursor: { $ref: '#/components/schemas/Cursor' }
    SemaphorePage:
      type: object
      required: [items, cursor]
      properties:
        items: { type: array, items: { $ref: '#/components/schemas/Semaphore' } }
        cursor: { $ref: '#/components/schemas/Cursor' }

    Attributes:
      type: object
      description: >-
        Up to 10,000 attributes and 1 MiB (`--max-body`). The rules for names apply to the keys.
        Each value comes back byte for byte as it was sent.
      maxProperties: 10000
      additionalProperties: true
    Session:
      type: object
      description: >-
        `ttl` is idle time, 7200 s by default. `max_age` is a lifetime from creation that nothing
        extends.
      required: [data, principal, ttl, max_age, expires_in, created_at]
      properties:
        id: { type: string, description: Only in the replies to create and rotate. }
        data: { $ref: '#/components/schemas/Attributes' }
        principal: { $ref: '#/components/schemas/Principal' }
        ttl: { $ref: '#/components/schemas/SecondsOrNever' }
        max_age: { $ref: '#/components/schemas/SecondsOrNever' }
        expires_in: { $ref: '#/components/schemas/SecondsOrNever' }
        created_at: { $ref: '#/components/schemas/Timestamp' }
      examples:
        - data: { cart: [] }
          principal: user-7
          ttl: 7200
          max_age: -1
          expires_in: 7200
          created_at: '2027-01-02T10:00:00.123Z'
    SessionPage:
      type: object
      required: [items, cursor]
      properties:
        items:
          type: array
          items:
            type: object
            required: [principal, ttl, max_age, expires_in, created_at]
            properties:
              principal: { $ref: '#/components/schemas/Name' }
              ttl: { $ref: '#/components/schemas/SecondsOrNever' }
              max_age: { $ref: '#/components/schemas/SecondsOrNever' }
              expires_in: { $ref: '#/components/schemas/SecondsOrNever' }
              created_at: { $ref: '#/components/schemas/Timestamp' }
        cursor: { $ref: '#/components/schemas/Cursor' }

    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        code: { type: string, description: Stable; the part for programs to read. }
        detail: { type: string, minLength: 1, description: Tells a person what to change. }
      examples:
        - { title: Conflict, status: 409, code: locked, detail: The lock is held. }
