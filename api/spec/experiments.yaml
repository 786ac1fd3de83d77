paths:
  /v1/projects/{project}/experiment:
    post:
      tags: [Questions]
      operationId: experiment
      summary: Compare the variants of an experiment
      description: |
        Needs a read key, an admin key or a scoped token. docs/use/experiments.md defines the answer.
        Besides the usual problems: 400 `mixed_currencies` or `missing_rate`, and 422 `too_heavy` past 30 s or the memory limit.
      parameters:
        - $ref: "#/components/parameters/Project"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Experiment"}
            example: {exposure: {event_name: experiment.exposed}, variant: attributes.variant, control: a, goal: {event_type: conversion}}
      responses:
        "200":
          description: The whole answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExperimentAnswer"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/experiments:
    parameters:
      - $ref: "#/components/parameters/Project"
    get:
      tags: [Reports]
      operationId: listExperiments
      summary: List a project's saved experiments
      description: Needs a read key or an admin key.
      responses:
        "200":
          description: The latest first.
          content:
            application/json:
              schema:
                type: object
                required: [experiments]
                properties:
                  experiments: {type: array, items: {$ref: "#/components/schemas/SavedExperiment"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [Reports]
      operationId: createExperiment
      summary: Save an experiment
      description: Needs an admin key. A project keeps 200.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ExperimentSettings"}
            example: {name: One-page checkout, from: "2026-12-01", exposure: {event_name: experiment.exposed}, variant: attributes.variant, control: a, goal: {event_type: conversion}}
      responses:
        "201":
          description: The experiment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SavedExperiment"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/experiments/{experiment}:
    parameters:
      - $ref: "#/components/parameters/Project"
      - $ref: "#/components/parameters/Experiment"
    get:
      tags: [Reports]
      operationId: getExperiment
      summary: Get a saved experiment
      description: Needs a read key or an admin key.
      responses:
        "200":
          description: The experiment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SavedExperiment"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Reports]
      operationId: replaceExperiment
      summary: Change or end a saved experiment
      description: Needs an admin key. The body replaces every setting, and `to` ends the experiment.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ExperimentSettings"}
            example: {name: One-page checkout, from: "2026-12-01", exposure: {event_name: experiment.exposed}, variant: attributes.variant, control: a, goal: {event_type: conversion}}
      responses:
        "200":
          description: The experiment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SavedExperiment"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Reports]
      operationId: deleteExperiment
      summary: Delete a saved experiment
      description: Needs an admin key. Its events stay.
      responses:
        "204":
          description: It is deleted.
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/experiments/{experiment}/results:
    parameters:
      - $ref: "#/components/parameters/Project"
      - $ref: "#/components/parameters/Experiment"
    get:
      tags: [Reports]
      operationId: answerExperiment
      summary: Compare the variants of a saved experiment
      description: Needs a read key or an admin key.
      responses:
        "200":
          description: The whole answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExperimentAnswer"}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    Experiment: {name: experiment, in: path, required: true, schema: {type: string}}
  schemas:
    Goal:
      type: object
      description: Without `metric`, whether a person has such an event. With it, that metric of their events, and the event is optional.
      additionalProperties: false
      properties:
        event_name: {type: string}
        event_type: {type: string}
        filters: {$ref: "#/components/schemas/Filters"}
        metric: {type: string, description: "A count, a sum, a mean or a rate, such as `events`, `revenue_minor` or `ctr`."}
        lower_is_better: {type: boolean, description: By default as the metric has it.}
    Experiment:
      type: object
      required: [exposure, variant, control, goal]
      additionalProperties: false
      properties:
        period: {type: string, enum: [24h, 7d, 30d, 90d]}
        exposure: {$ref: "#/components/schemas/Step"}
        variant: {type: string, description: The exposure's field that says which variant it showed.}
        control: {description: "That field's value for the control: a text, a number, true or false."}
        goal: {$ref: "#/components/schemas/Goal"}
        guardrails: {type: array, maxItems: 5, items: {$ref: "#/components/schemas/Goal"}, description: Goals that a winner must not have harmed.}
        split:
          type: object
          additionalProperties: {type: number}
          description: The planned share of each variant. Any other value is then no exposure. By default the shares are equal.
        window_seconds: {type: integer, minimum: 0, description: How long after a person's first exposure their events count. By default until the range ends.}
        min_effect: {type: number, minimum: 0, maximum: 1, description: "The smallest change that matters, as a share of the control's value. Absent or 0 is 0.1."}
        currency: {type: string, description: The ISO 4217 code to convert money to.}
        from: {type: string, description: "Included. RFC 3339, or a date for that day's start in the zone."}
        to: {type: string, description: "Not included. Written like `from`; by default now."}
        timezone: {type: string, description: An IANA name; by default the project's.}
        to_date: {$ref: "#/components/schemas/ToDate"}
    ExperimentSettings:
      type: object
      required: [name, from, exposure, variant, control, goal]
      properties:
        name: {type: string}
        exposure: {$ref: "#/components/schemas/Step"}
        variant: {type: string, description: The exposure's field that says which variant it showed.}
        control: {description: "That field's value for the control: a text, a number, true or false."}
        goal: {$ref: "#/components/schemas/Goal"}
        guardrails: {type: array, maxItems: 5, items: {$ref: "#/components/schemas/Goal"}, description: Goals that a winner must not have harmed.}
        split:
          type: object
          additionalProperties: {type: number}
          description: The planned share of each variant. Any other value is then no exposure. By default the shares are equal.
        window_seconds: {type: integer, minimum: 0, description: How long after a person's first exposure their events count. By default until the range ends.}
        min_effect: {type: number, minimum: 0, maximum: 1, description: "The smallest change that matters, as a share of the control's value. Absent or 0 is 0.1."}
        currency: {type: string, description: The ISO 4217 code to convert money to.}
        from: {type: string, description: "Included. RFC 3339, or a date for that day's start in the zone."}
        to: {type: string, description: "Not included. Written like `from`; by default now."}
        timezone: {type: string, description: An IANA name; by default the project's.}
        to_date: {$ref: "#/components/schemas/ToDate"}
    SavedExperiment:
      allOf:
        - $ref: "#/components/schemas/ExperimentSettings"
        - type: object
          required: [id, created_at]
          properties:
            id: {type: string}
            created_at: {type: string, format: date-time}
    GoalResult:
      type: object
      description: All but `converted` and `value` compare the variant with the control, in which they are null or absent.
      required: [converted, value, difference, p_value, always_valid]
      properties:
        converted: {type: integer, description: The people with an event that adds to the goal.}
        value: {type: number, nullable: true, description: "The mean for each person, or the rate."}
        difference:
          type: object
          nullable: true
          description: The value less the control's, with a 95% interval that holds for one look at a planned size.
          required: [value, low, high]
          properties:
            value: {type: number}
            low: {type: number, nullable: true}
            high: {type: number, nullable: true}
        p_value: {type: number, nullable: true, description: "Two-sided, for that one look."}
        always_valid:
          type: object
          nullable: true
          description: The difference, adjusted for earlier behaviour, with a 95% interval that holds over any number of looks.
          required: [value, low, high, p_value, variance_removed]
          properties:
            value: {type: number}
            low: {type: number}
            high: {type: number}
            p_value: {type: number}
            variance_removed: {type: number, description: The share of the variance that earlier behaviour explains.}
        verdict: {type: string, enum: [too_early, undecided, better, worse, no_difference, unsound]}
    ExperimentAnswer:
      type: object
      required: [variants, mixed, sample_ratio_p, mismatch, winner, actors_needed, days_left, meta]
      properties:
        variants:
          type: array
          description: The control, and then the others by name.
          items:
            allOf:
              - $ref: "#/components/schemas/GoalResult"
              - type: object
                required: [variant, actors, guardrails]
                properties:
                  variant: {}
                  actors: {type: integer}
                  guardrails: {type: array, items: {$ref: "#/components/schemas/GoalResult"}}
        mixed: {type: integer, description: The people who are left out since they saw two variants.}
        sample_ratio_p: {type: number, nullable: true, description: The chance of sizes this far from the split.}
        mismatch: {type: boolean, description: "Whether that is under 0.001, so that no variant is judged."}
        winner: {nullable: true, description: "The best variant whose goal is better and none of whose guardrails is worse, or null."}
        actors_needed: {type: integer, nullable: true, description: How many people in all it takes to find `min_effect` four times in five.}
        days_left: {type: integer, nullable: true, description: How long those take to come at the pace of the last week.}
        meta:
          allOf:
            - $ref: "#/components/schemas/CoveredRange"
            - type: object
              required: [timezone]
              properties:
                timezone: {type: string}
                currency: {type: string, description: That of all its amounts.}
