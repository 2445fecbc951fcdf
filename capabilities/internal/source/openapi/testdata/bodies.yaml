openapi: 3.2.0
x-file: &file {type: string, format: binary}
x-object: &object {schema: {type: object}}
paths:
  /documents:
    post:
      operationId: add
      requestBody:
        content:
          application/json: {schema: {properties: {title: {type: string}}}}
          multipart/form-data: {schema: {properties: {title: {type: string}, scan: *file, pages: {type: array, items: *file}}}}
    put:
      operationId: store
      requestBody: {content: {image/png: {}, application/pdf: {}}}
    patch:
      operationId: patch
      requestBody:
        required: true
        content:
          application/apply-patch+yaml: *object
          application/json-patch+json: *object
          application/merge-patch+json: *object
          application/strategic-merge-patch+json: *object
    query:
      operationId: ask
      requestBody: {content: {application/json: {schema: {properties: {q: {type: string}}}}}}
    additionalOperations:
      COPY: {operationId: copy}
  /{+name}: {get: {operationId: named, parameters: [{name: name, in: path}]}}
  /{name=projects/*}/topics: {get: {operationId: topics}}
  /uploads:
    post:
      operationId: upload
      requestBody: {content: {multipart/form-data: {schema: {required: [file], properties: {file: *file, more: {type: array, items: *file}}}}}}
    patch:
      operationId: edit
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema:
              required: [name]
              additionalProperties: {type: integer}
              properties:
                name: {type: string, enum: [a]}
                list: {type: array, items: {type: object, properties: {n: {type: integer}}}}
                inner:
                  type: object
                  required: [id]
                  properties:
                    n: {type: integer}
                    kind: {const: a}
                    both: {type: [string, integer]}
                    all: {allOf: [{type: object}]}
                    map: {type: object, additionalProperties: {type: string}}
