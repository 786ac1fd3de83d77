paths:
  /v1/projects/{project}/schemas/{event_name}/{version}:
    parameters:
      - $ref: "#/components/parameters/Project"
      - {name: event_name, in: path, required: true, schema: {type: string}}
      - {name: version, in: path, required: true, schema: {type: string}}
    put:
      tags: [Schemas and mask rules]
      operationId: putSchema
      summary: Register a version of an event's schema
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: The version.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/mask-rules:
    parameters:
      - $ref: "#/components/parameters/Project"
    get:
      tags: [Schemas and mask rules]
      operationId: getMaskRules
      summary: The mask rules in force
      description: Takes an admin key.
      responses:
        "200": {$ref: "#/components/responses/MaskRuleSet"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Schemas and mask rules]
      operationId: putMaskRules
      summary: Replace the mask rules
      description: Takes an admin key. The rules bind the next event, live or imported. An empty list removes them all.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/MaskRuleSet"}
            example: {rules: [{event: order.placed, field: attributes.order_no, action: mask, function: keep_last_n, n: 4}]}
      responses:
        "200": {$ref: "#/components/responses/MaskRuleSet"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    MaskRuleSet:
      description: The rules in force.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/MaskRuleSet"}
  schemas:
    MaskRuleSet:
      type: object
      required: [rules]
      additionalProperties: false
      properties:
        rules: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/MaskRule"}}
        version: {type: integer, description: "The policy version from which the rules hold, or 0. Ignored in a request."}
        updated_at: {type: string, format: date-time, nullable: true, description: Ignored in a request.}
    MaskRule:
      type: object
      required: [event, action]
      additionalProperties: false
      properties:
        event: {type: string, description: "An event's whole name, or `*`."}
        field: {type: string, description: "A standard field, or a dotted path under `attributes` or `context`."}
        action: {type: string, enum: [drop, mask, reject]}
        function: {type: string, enum: [hash, md5, month_trunc, mask_middle, keep_first_n, keep_last_n]}
        n: {type: integer, description: The number of characters to keep.}
