swagger: "2.0"
host: api.example.com
basePath: /v2
schemes: [http, https]
consumes: [application/json, application/xml]
parameters:
  pet: {name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, type: integer}]
    get:
      operationId: find
      parameters:
        - {name: plain, in: query, type: array, items: {type: string}}
        - {name: multi, in: query, type: array, items: {type: string}, collectionFormat: multi}
        - {name: tabs, in: query, type: array, items: {type: string}, collectionFormat: tsv}
      responses:
        200: {schema: {$ref: "#/definitions/Pet"}}
    put:
      operationId: replace
      parameters: [{$ref: "#/parameters/pet"}]
    post:
      operationId: rename
      parameters:
        - {name: name, in: formData, type: string, required: true}
        - {name: tags, in: formData, type: array, items: {type: string}}
    patch:
      operationId: photo
      parameters: [{name: photo, in: formData, type: file}]
    delete:
      operationId: broken
      parameters: [{$ref: "#/parameters/missing"}]
definitions:
  Pet: {type: object, required: [name], properties: {name: {type: string}, age: {type: integer, x-nullable: true}}}
