paths:
  /v1/projects/{project}/exports:
    parameters:
      - $ref: "#/components/parameters/Project"
    post:
      tags: [Exports]
      operationId: createExport
      summary: Start a bulk export
      description: |
        Takes an admin or export key and a plan with bulk exports. The export holds the events stored by now, in one file for each
        UTC day that has any. A tenant runs 3 at a time and keeps 20; past that the answer is 409 `limit_reached`.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                period: {type: string, enum: [24h, 7d, 30d, 90d], description: By default 30d.}
                from: {type: string, description: "Included. RFC 3339, or a date in the time zone."}
                to: {type: string, description: Not included.}
                timezone: {type: string, description: "For dates; an IANA name, by default the project's."}
                format: {$ref: "#/components/schemas/ExportFormat"}
                raw: {type: boolean, description: "CSV: leave text that a spreadsheet would run as it is."}
                destination_id: {type: string, description: Send the files to this bucket in place of storing them. It cannot be an Iceberg table.}
            example: {period: 90d, format: parquet}
      responses:
        "202": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [Exports]
      operationId: listExports
      summary: A project's bulk exports, the newest first, without their files
      responses:
        "200":
          description: The exports.
          content:
            application/json:
              schema:
                type: object
                required: [exports]
                properties:
                  exports: {type: array, items: {$ref: "#/components/schemas/Export"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/exports/{export}:
    parameters:
      - $ref: "#/components/parameters/Project"
      - {name: export, in: path, required: true, schema: {type: string}}
    get:
      tags: [Exports]
      operationId: getExport
      summary: An export's progress and, once it is done, its files with fresh links
      responses:
        "200": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Exports]
      operationId: deleteExport
      summary: Delete an export and its stored files
      description: Its links stop working. A daily run that is not done answers 409 `daily_run`.
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/exports/{export}/cancel:
    parameters:
      - $ref: "#/components/parameters/Project"
      - {name: export, in: path, required: true, schema: {type: string}}
    post:
      tags: [Exports]
      operationId: cancelExport
      summary: Stop an export and delete its stored files
      description: 409 `export_ended` if it is done or has failed, and 409 `daily_run` for a daily run.
      responses:
        "200": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/export-files/{token}/{name}:
    parameters:
      - {name: token, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      tags: [Exports]
      operationId: downloadExportFile
      summary: Download a file by its link
      description: Takes no key. 403 `link_expired` after an hour; 503 while the export's files are being made again.
      security: []
      parameters:
        - {name: Range, in: header, schema: {type: string}}
        - {name: If-Range, in: header, description: "The `ETag`, which is the file's SHA-256.", schema: {type: string}}
      responses:
        "200":
          description: The file.
          content:
            application/gzip:
              schema: {type: string, format: binary}
            application/vnd.apache.parquet:
              schema: {type: string, format: binary}
            application/json:
              schema: {$ref: "#/components/schemas/ExportManifest"}
        "206": {description: The part that was asked for.}
        "416": {description: The range lies outside the file.}
        default: {$ref: "#/components/responses/Problem"}
    head:
      tags: [Exports]
      operationId: describeExportFile
      summary: A file's size and ETag
      security: []
      responses:
        default: {description: The status and headers that GET would give.}
  /v1/projects/{project}/export-destinations:
    parameters:
      - $ref: "#/components/parameters/Project"
    post:
      tags: [Exports]
      operationId: createExportDestination
      summary: Add an S3 bucket
      description: |
        Writes a test object first, and answers 400 `destination_failed` if it cannot. For an Iceberg table it also reads, lists
        and deletes that object, and the prefix must be empty or hold an earlier table of this project. A tenant has at most 10.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [endpoint, bucket, access_key_id, secret_access_key]
              properties:
                endpoint: {type: string, description: A URL without a path.}
                region: {type: string, description: "By default the region in `endpoint`, or else `us-east-1`."}
                bucket: {type: string}
                prefix: {type: string}
                access_key_id: {type: string}
                secret_access_key: {type: string, format: password}
                daily: {type: boolean, description: "Send everything now, and each day what was stored since."}
                format: {$ref: "#/components/schemas/DailyExportFormat"}
                raw: {type: boolean, description: "For daily runs, like `format`."}
      responses:
        "201": {$ref: "#/components/responses/ExportDestination"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [Exports]
      operationId: listExportDestinations
      summary: A project's buckets
      responses:
        "200":
          description: The destinations.
          content:
            application/json:
              schema:
                type: object
                required: [destinations]
                properties:
                  destinations: {type: array, items: {$ref: "#/components/schemas/ExportDestination"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/projects/{project}/export-destinations/{destination}:
    parameters:
      - $ref: "#/components/parameters/Project"
      - {name: destination, in: path, required: true, schema: {type: string}}
    patch:
      tags: [Exports]
      operationId: updateExportDestination
      summary: Replace the access key, or turn the daily run on or off
      description: If the destination is daily afterwards, a run starts at once, or the one that failed goes on.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                access_key_id: {type: string}
                secret_access_key: {type: string, format: password}
                daily: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/ExportDestination"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Exports]
      operationId: deleteExportDestination
      summary: Delete a destination and its exports
      responses:
        "204": {description: It is gone. What reached the bucket stays there.}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Export:
      description: The export.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Export"}
    ExportDestination:
      description: The destination.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ExportDestination"}
  schemas:
    ExportFormat: {type: string, enum: [csv, parquet], description: By default csv. CSV files are gzipped.}
    DailyExportFormat:
      type: string
      enum: [csv, parquet, iceberg]
      description: By default csv. With `iceberg`, which needs `daily`, the runs keep an Apache Iceberg table at the prefix.
    Export:
      type: object
      additionalProperties: false
      required: [id, project_id, status, format, raw, daily, from, to, truncated, rows_done, rows_total, files_done, files_total, bytes, created_at]
      properties:
        id: {type: string}
        project_id: {type: string}
        status: {type: string, enum: [queued, running, done, failed, cancelled]}
        cause: {type: string, description: "Why it failed, or why it waits to try again."}
        format: {$ref: "#/components/schemas/DailyExportFormat"}
        raw: {type: boolean}
        destination_id: {type: string}
        daily: {type: boolean, description: "A scheduled run, which has no range."}
        from: {type: string, format: date-time, nullable: true}
        to: {type: string, format: date-time, nullable: true}
        truncated: {type: boolean, description: Whether the plan's history cut the range.}
        rows_done: {type: integer}
        rows_total: {type: integer, description: 0 while it is queued.}
        files_done: {type: integer}
        files_total: {type: integer}
        bytes: {type: integer}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, nullable: true}
        expires_at: {type: string, format: date-time, nullable: true, description: When it and its stored files are deleted.}
        files: {type: array, items: {$ref: "#/components/schemas/ExportFile"}}
        manifest_url: {type: string, description: A path on this server that needs no key.}
        links_expire_at: {type: string, format: date-time}
    ExportFile:
      type: object
      required: [name, rows, bytes, sha256]
      properties:
        name: {type: string}
        rows: {type: integer}
        bytes: {type: integer}
        sha256: {type: string}
        url: {type: string, description: A path on this server that needs no key. Not in a manifest.}
    ExportManifest:
      type: object
      required: [export_id, project_id, created_at, format, raw, daily, from, to, truncated, rows, files]
      properties:
        export_id: {type: string}
        project_id: {type: string}
        created_at: {type: string, format: date-time}
        format: {$ref: "#/components/schemas/ExportFormat"}
        raw: {type: boolean}
        daily: {type: boolean}
        from: {type: string, format: date-time, nullable: true}
        to: {type: string, format: date-time, nullable: true}
        truncated: {type: boolean}
        rows: {type: integer}
        files: {type: array, items: {$ref: "#/components/schemas/ExportFile"}}
    ExportDestination:
      type: object
      additionalProperties: false
      required: [id, project_id, endpoint, region, bucket, prefix, daily, format, raw, next_run_at, created_at]
      properties:
        id: {type: string}
        project_id: {type: string}
        endpoint: {type: string}
        region: {type: string}
        bucket: {type: string}
        prefix: {type: string}
        daily: {type: boolean}
        format: {$ref: "#/components/schemas/DailyExportFormat"}
        raw: {type: boolean}
        next_run_at: {type: string, format: date-time, description: Applies only with `daily`.}
        created_at: {type: string, format: date-time}
        table: {$ref: "#/components/schemas/IcebergTable"}
    IcebergTable:
      type: object
      description: The table of a destination whose format is `iceberg`.
      additionalProperties: false
      required: [location, rows, as_of, changes_waiting]
      properties:
        location: {type: string, description: "The table's folder, such as `s3://acme/lake/events`."}
        metadata_location: {type: string, description: The current metadata file. Absent until the first run has committed.}
        rows: {type: integer}
        as_of: {type: string, format: date-time, nullable: true, description: When the run that made the last commit began.}
        changes_waiting: {type: boolean, description: "Stored events have changed, as by an erasure, and the bucket may hold their old values until a run has ended."}
