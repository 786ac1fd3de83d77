paths:
  /v1/events:
    post:
      tags: [Capture]
      operationId: sendEvents
      summary: Send events
      description: |
        Takes a write key, or a browser key from one of its origins. The body may be gzip, with
        `Content-Encoding: gzip`, and holds at most 10 MB and 10,000 events. 202 means that every accepted
        event is on disk. One bad event never sinks its batch. After any other answer, or none, send the
        same batch again: an event counts once for its `event_id`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [events]
              properties:
                events: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Event"}}
          application/x-ndjson:
            schema: {type: string, description: One event on each line.}
      responses:
        "202":
          description: The verdict. A repeat counts as accepted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Verdict"}
        default: {$ref: "#/components/responses/Problem"}
    options:
      tags: [Capture]
      operationId: preflightEvents
      summary: CORS preflight
      security: []
      responses:
        "204": {description: Any page may ask; the request itself is checked against the key's origins.}
components:
  schemas:
    Event:
      type: object
      description: At most 32 KB, 16 levels deep and 256 attributes. Unknown fields become attributes.
      required: [event_id, event_name]
      properties:
        event_id: {type: string, description: Any text up to 128 bytes; a UUID with a browser key.}
        event_name: {type: string, example: search.query.executed}
        occurred_at:
          description: RFC 3339 or epoch milliseconds, by default the time of arrival. At most 24 hours ahead.
          oneOf: [{type: string, format: date-time}, {type: integer, format: int64}]
        event_version: {type: string}
        surface_id: {type: string, enum: [partner_api, b2c_storefront, agency_working, tour_builder_closed, internal_admin]}
        session_id: {type: string}
        actor_id: {type: string, description: Stored only as a keyed hash.}
        client_locale: {type: string, example: en-GB}
        client_currency: {type: string, example: EUR}
        client_geo_class: {type: string, description: A country or country-region., example: US-CA}
        client_device_class: {type: string, enum: [desktop, mobile_phone, tablet]}
        purposes:
          type: array
          description: Narrows the purposes that the event may be read for.
          items: {type: string}
        context:
          type: object
          properties:
            query: {type: string}
            query_id: {type: string, description: Ties clicks and conversions to their search.}
            index_slug: {type: string}
            position: {type: integer, minimum: 1}
            product_id: {type: string}
            filters: {type: object}
            sort: {type: string}
            referrer: {type: string, description: Only the host and path are kept.}
            latency_ms: {type: number}
            found: {type: integer, minimum: 0}
            conversion_type: {type: string}
            value_minor: {type: integer, format: int64}
            currency: {type: string}
            property_id: {type: string}
            supplier_id: {type: string}
        attributes: {type: object, description: Anything else. Values keep their JSON type and may nest.}
    Verdict:
      type: object
      required: [accepted, rejected]
      properties:
        accepted: {type: integer}
        rejected:
          type: array
          items:
            type: object
            required: [index, code, detail]
            properties:
              index: {type: integer, description: "The event's place in the batch, from 0. Blank lines do not count."}
              code: {type: string}
              detail: {type: string}
