paths:
  /v1/staff/service-levels:
    get:
      tags: [Staff]
      operationId: listPlatformLevels
      summary: The platform's service levels, with their error budgets and alerts
      description: Takes an operator key. The figures are worked out for each request, from the events of the last 30 days.
      responses:
        "200":
          description: Every level, measured or not.
          content:
            application/json:
              schema:
                type: object
                required: [source, intake, covered, levels, alerts]
                properties:
                  source: {$ref: "#/components/schemas/PlatformLevelSource"}
                  intake: {$ref: "#/components/schemas/PlatformLevelIntake"}
                  covered: {$ref: "#/components/schemas/PlatformLevelRange"}
                  levels: {type: array, items: {$ref: "#/components/schemas/PlatformLevel"}}
                  alerts: {$ref: "#/components/schemas/PlatformLevelAlerts"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [Staff]
      operationId: setUpPlatformLevels
      summary: Make the project that takes the platform's measurements
      description: Takes an operator key. It makes a tenant of its own for the project. While one exists, the answer is 409 `already_set_up`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                plan: {type: string, description: "The tenant's plan. The default is the one that allows the most events."}
            example: {}
      responses:
        "201":
          description: The project, and its key, which cannot be read again.
          content:
            application/json:
              schema:
                type: object
                required: [tenant_id, project_id, write_key]
                properties:
                  tenant_id: {type: string}
                  project_id: {type: string}
                  write_key: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/staff/service-levels/{level}:
    parameters:
      - {name: level, in: path, required: true, schema: {type: string}, description: "A level's id, such as `payment_success`."}
    get:
      tags: [Staff]
      operationId: getPlatformLevel
      summary: One service level, by day and by where it fails
      description: Takes an operator key.
      responses:
        "200":
          description: The level.
          content:
            application/json:
              schema:
                type: object
                required: [source, intake, covered, level, days, groups, alerts]
                properties:
                  source: {$ref: "#/components/schemas/PlatformLevelSource"}
                  intake: {$ref: "#/components/schemas/PlatformLevelIntake"}
                  covered: {$ref: "#/components/schemas/PlatformLevelRange"}
                  level: {$ref: "#/components/schemas/PlatformLevel"}
                  days:
                    type: array
                    description: The UTC days of the last 30 days. The first and the last are partial.
                    items:
                      type: object
                      required: [time, measured, bad, unusable, value, burn_rate]
                      properties:
                        time: {type: string, format: date-time}
                        measured: {type: integer}
                        bad: {type: integer}
                        unusable: {type: integer}
                        value: {$ref: "#/components/schemas/PlatformLevelValue"}
                        burn_rate: {type: number, nullable: true}
                  groups:
                    type: array
                    description: Up to 20 values of the level's `breakdown_field`, those with the most bad measurements first.
                    items:
                      type: object
                      required: [group, measured, bad, unusable, value, burn_rate]
                      properties:
                        group: {nullable: true, description: "The field's value, or null for the events that lack it."}
                        measured: {type: integer}
                        bad: {type: integer}
                        unusable: {type: integer}
                        value: {$ref: "#/components/schemas/PlatformLevelValue"}
                        burn_rate: {type: number, nullable: true}
                  alerts: {$ref: "#/components/schemas/PlatformLevelAlerts"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/staff/service-levels/{level}/target:
    parameters:
      - {name: level, in: path, required: true, schema: {type: string}, description: "A level's id, such as `payment_success`."}
    patch:
      tags: [Staff]
      operationId: setPlatformLevelTarget
      summary: Change a service level's target
      description: Takes an operator key. A member that is left out stays as it is. All of the last 30 days are judged by the new target.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PlatformLevelTarget"}
            example: {share: 0.995}
      responses:
        "200": {$ref: "#/components/responses/PlatformLevelTarget"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Staff]
      operationId: resetPlatformLevelTarget
      summary: Give a service level its default target again
      description: Takes an operator key.
      responses:
        "200": {$ref: "#/components/responses/PlatformLevelTarget"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    PlatformLevelTarget:
      description: The target that is now in force.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/PlatformLevelTarget"}
  schemas:
    PlatformLevelSource:
      type: object
      nullable: true
      description: The project whose events count, or null until the levels are set up.
      required: [tenant_id, project_id, checked_at]
      properties:
        tenant_id: {type: string}
        project_id: {type: string}
        checked_at: {type: string, format: date-time, description: When the alerts were last brought up to date.}
    PlatformLevelIntake:
      type: object
      nullable: true
      description: What the project has turned away in the last 30 days. The figures lack whatever was not sent again.
      required: [rejected_events, refused_requests]
      properties:
        rejected_events: {type: integer, description: Domain events are not counted.}
        refused_requests: {type: integer}
        stopped: {type: string, enum: [capped, suspended], description: Why it takes no events. It is absent while it does.}
    PlatformLevelRange:
      type: object
      nullable: true
      required: [from, to, truncated]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        truncated: {type: boolean, description: "The tenant's plan reads less than 30 days."}
    PlatformLevelTarget:
      type: object
      properties:
        share: {type: number, description: "The least share of good measurements, such as 0.999. For the kind `failure`, the share that the bad ones must stay under. The kind `mean` has none."}
        limit_ms: {type: integer, description: "For the kind `timed`, the longest time that is good. For `mean`, the time that the mean must stay under."}
    PlatformLevel:
      type: object
      description: The counts, `value`, `p95_ms` and `budget` are of the last 30 days.
      required: [id, name, kind, event_name, field, breakdown_field, target, default_target, state, burning, measured, bad, unusable, value, burn_rate, p95_ms, budget, windows]
      properties:
        id: {type: string}
        name: {type: string}
        kind: {type: string, enum: [success, failure, timed, mean]}
        event_name: {type: string}
        field: {type: string, description: The field that holds the measurement.}
        breakdown_field: {type: string}
        surface_id: {type: string}
        target: {$ref: "#/components/schemas/PlatformLevelTarget"}
        default_target: {$ref: "#/components/schemas/PlatformLevelTarget"}
        state: {type: string, enum: [not_measured, met, spent]}
        burning: {type: boolean, description: Whether the budget burns fast right now.}
        measured: {type: integer}
        bad: {type: integer}
        unusable: {type: integer}
        value: {$ref: "#/components/schemas/PlatformLevelValue"}
        burn_rate: {type: number, nullable: true}
        p95_ms: {type: number, nullable: true}
        budget:
          type: object
          nullable: true
          description: "`allowed` and `used` count bad measurements or, for the kind `mean`, milliseconds."
          required: [allowed, used, left]
          properties:
            allowed: {type: number}
            used: {type: number}
            left: {type: number, description: "A share of `allowed`, which is negative once more than that is used."}
        windows:
          type: array
          items:
            type: object
            required: [window, measured, bad, unusable, value, burn_rate]
            properties:
              window: {type: string, enum: [30d, 6h, 1h, 30m, 5m]}
              measured: {type: integer}
              bad: {type: integer}
              unusable: {type: integer}
              value: {$ref: "#/components/schemas/PlatformLevelValue"}
              burn_rate: {type: number, nullable: true}
    PlatformLevelValue:
      type: number
      nullable: true
      description: The share of good measurements, for the kind `failure` that of bad ones, and for `mean` the time in milliseconds. It is null when nothing was measured.
    PlatformLevelAlerts:
      type: array
      description: The open alerts, and then the 20 that ended last.
      items:
        type: object
        required: [id, level, kind, began_at, ended_at]
        properties:
          id: {type: string}
          level: {type: string, description: "Empty for the kinds `unreadable` and `refusing`."}
          kind: {type: string, enum: [burning, spent, unreadable, refusing]}
          began_at: {type: string, format: date-time}
          ended_at: {type: string, nullable: true, format: date-time}
          outcome: {type: string, enum: [recovered, not_measured]}
