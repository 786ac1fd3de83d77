paths:
  /v1/staff/training-sets:
    post:
      tags: [Training sets]
      operationId: createTrainingSet
      summary: Make a training set
      description: |
        Takes an ml key. A set has one row for each search of the tenants that have opted in to `ml_training`. Only its
        definition is stored. The answer is a 422 `too_few_tenants` if no day of the range has searches from 10 of those
        tenants, and a 409 `limit_reached` if 100 sets are kept already.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTrainingSet"}
            example: {name: Ranking, from: "2026-11-01", to: "2026-12-01", fields: [attributes.nights]}
      responses:
        "201": {$ref: "#/components/responses/TrainingSet"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [Training sets]
      operationId: listTrainingSets
      summary: The training sets that have not expired
      description: Takes an ml key. The newest is first.
      responses:
        "200":
          description: The sets.
          content:
            application/json:
              schema:
                type: object
                required: [training_sets]
                properties:
                  training_sets: {type: array, items: {$ref: "#/components/schemas/TrainingSet"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/staff/training-sets/{set}:
    parameters:
      - {name: set, in: path, required: true, schema: {type: string}}
    get:
      tags: [Training sets]
      operationId: getTrainingSet
      summary: One training set
      description: Takes an ml key. A set that has expired is a 404.
      responses:
        "200": {$ref: "#/components/responses/TrainingSet"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Training sets]
      operationId: deleteTrainingSet
      summary: Delete a training set
      description: Takes an ml key.
      responses:
        "204": {description: It can no longer be downloaded.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/staff/training-sets/{set}/file:
    parameters:
      - {name: set, in: path, required: true, schema: {type: string}}
    get:
      tags: [Training sets]
      operationId: downloadTrainingSet
      summary: Download a training set
      description: |
        Takes an ml key. The file is made afresh, so it lacks whatever has been erased or withdrawn since the set was made,
        and is a 422 `too_few_tenants` if nothing is left. Each tenant that has rows in it gets an entry in its audit log.
        A failure part-way breaks the transfer.
      responses:
        "200":
          description: The rows, as Parquet.
          content:
            application/vnd.apache.parquet:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    TrainingSet:
      description: The set.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/TrainingSet"}
  schemas:
    NewTrainingSet:
      type: object
      properties:
        name: {type: string, maxLength: 100}
        from: {type: string, description: "The first UTC date, by default 30 days before `to`. A set covers at most 366 days."}
        to: {type: string, description: "The UTC date after the last. It is at the latest, and by default, yesterday, so that every label is complete."}
        fields:
          type: array
          maxItems: 20
          description: "More features: `attributes.KEY`, `context.KEY`, `context.filters.KEY` or `session.attributes.KEY`."
          items: {type: string}
        expires_in_days: {type: integer, minimum: 1, maximum: 90, default: 30}
    TrainingSet:
      type: object
      required: [id, name, from, to, fields, rows, tenants, days, created_by, created_at, expires_at]
      properties:
        id: {type: string}
        name: {type: string}
        from: {type: string, format: date}
        to: {type: string, format: date, description: Not included.}
        fields: {type: array, items: {type: string}}
        rows: {type: integer, format: int64, description: The searches that it held when it was made.}
        tenants: {type: integer, description: How many tenants those came from.}
        days: {type: integer, description: The days of the range that had searches from 10 tenants. The others have no rows.}
        created_by: {type: string, description: The id of a key or user.}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
