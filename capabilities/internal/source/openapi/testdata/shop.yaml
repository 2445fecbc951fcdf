openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "/{version}", variables: {version: {default: v1}}}]
x-shared: &words {schema: {type: array, items: {type: string}}, in: query}
paths:
  /items/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: items/get-one
      summary: Get an item
      parameters:
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: X-Api-Key, in: header, required: true, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}}
    patch:
      operationId: update
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}
    delete: {}
  /styles/{simple}/{label}/x{matrix}:
    get:
      operationId: styles
      parameters:
        - {name: simple, in: path}
        - {name: label, in: path, style: label, explode: true}
        - {name: matrix, in: path, style: matrix, explode: true}
        - {name: form, <<: *words}
        - {name: joined, explode: false, <<: *words}
        - {name: space, style: spaceDelimited, <<: *words}
        - {name: pipe, style: pipeDelimited, <<: *words}
        - {name: deep, in: query, style: deepObject}
        - {name: reserved, in: query, allowReserved: true}
        - {name: json, in: query, content: {application/json: {schema: {type: object}}}}
  /form:
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {to: {type: array}, meta: {type: object}}}
            encoding: {meta: {style: deepObject}}
  /upload:
    post:
      operationId: upload
      requestBody: {content: {multipart/form-data: {schema: {properties: {file: {type: string, format: binary}}}}}}
  /batch:
    put:
      operationId: batch
      requestBody: {content: {application/json: {schema: {type: array}}}}
    post:
      operationId: note
      requestBody: {content: {text/plain: {}}}
  /choice:
    post:
      operationId: choice
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - {properties: {kind: {enum: [a]}, a: {type: string}}, required: [kind, a]}
                - allOf: [{properties: {kind: {enum: [b]}}, required: [kind]}]
  /broken:
    get:
      operationId: broken
      parameters: [{$ref: "#/components/parameters/missing"}]
components:
  schemas:
    Item:
      type: object
      required: [id, name]
      additionalProperties: false
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, nullable: true, enum: [pen, ink], description: Its name.}
        price: {type: number, minimum: 1.10, exclusiveMinimum: true, maximum: 9007199254740993}
        part: {$ref: "#/components/schemas/Part"}
    Part:
      type: object
      properties: {next: {$ref: "#/components/schemas/Part"}}
