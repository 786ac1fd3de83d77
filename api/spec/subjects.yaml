paths:
  /v1/projects/{project}/access-requests:
    post:
      tags: [Privacy]
      operationId: pullSubject
      summary: One actor's events as a file
      description: |
        Takes an admin key. The file has the columns of a pull, and is never cut by the plan's history.
        Give one of the two members.
      parameters:
        - $ref: "#/components/parameters/Project"
        - {name: raw, in: query, description: Leave text that a spreadsheet would run as it is., schema: {type: boolean}}
        - {name: bom, in: query, description: "Start with a byte-order mark, for Excel.", schema: {type: boolean}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                actor_id: {type: string, description: The id as it was sent.}
                anonymous_user_id: {type: string, description: The actor's hash from any export.}
      responses:
        "200":
          description: The events as CSV.
          headers:
            X-Total-Count: {description: The number of rows., schema: {type: integer}}
          content:
            text/csv:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
