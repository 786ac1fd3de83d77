<!-- Peerlens writes this file at every start; edits are lost. -->
<clickhouse>
  <profiles>
    <default>
      <async_insert>0</async_insert>
    </default>
    <prompt>
      <max_sessions_for_user>1</max_sessions_for_user>
      <!-- Room for SYSTEM START LISTEN, and for no SELECT: a connection opened
           earlier could still take the session while the engine stops. -->
      <max_ast_elements>1</max_ast_elements>
      <constraints>
        <max_sessions_for_user><const/></max_sessions_for_user>
        <max_ast_elements><const/></max_ast_elements>
      </constraints>
    </prompt>
    <reader>
      <profile>default</profile>
      <!-- The cache would be shared by tenants whose row filters read alike. -->
      <use_query_condition_cache>0</use_query_condition_cache>
      <allow_ddl>0</allow_ddl>
      <readonly>2</readonly>
    </reader>
  </profiles>

  <users>
    <!-- The engine's own prompt, which cannot give a password. It takes the
         only session before the port opens, so nobody else can log in. -->
    <default>
      <no_password/>
      <networks><ip>{{.Host}}</ip></networks>
      <profile>prompt</profile>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>

    <{{.WriterUser}}>
      <password_sha256_hex>{{sha256 .WriterPassword}}</password_sha256_hex>
      <networks><ip>{{.Host}}</ip></networks>
      <profile>default</profile>
      <grants><query>GRANT ALL ON *.*</query></grants>
    </{{.WriterUser}}>

    <{{.ReaderUser}}>
      <password_sha256_hex>{{sha256 .ReaderPassword}}</password_sha256_hex>
      {{- template "reader" .}}
      <databases>
        <{{.Database}}>
          {{- range .ReaderTables}}
          <{{.}}><filter>tenant_id = getSetting('log_comment') AND getSetting('log_comment') != ''</filter></{{.}}>
          {{- end}}
        </{{.Database}}>
      </databases>
    </{{.ReaderUser}}>

    <{{.PlatformUser}}>
      <password_sha256_hex>{{sha256 .PlatformPassword}}</password_sha256_hex>
      {{- template "reader" .}}
    </{{.PlatformUser}}>
  </users>
</clickhouse>

{{- define "reader"}}
      <networks><ip>{{.Host}}</ip></networks>
      <profile>reader</profile>
      <grants>
        <!-- A user with no grant listed would get them all. -->
        <query>GRANT SELECT ON system.one</query>
        {{- range .ReaderTables}}
        <query>GRANT SELECT ON `{{$.Database}}`.`{{.}}`</query>
        {{- end}}
        {{- range .SharedTables}}
        <query>GRANT SELECT ON `{{$.Database}}`.`{{.}}`</query>
        {{- end}}
      </grants>
{{- end}}
