<!-- Peerlens writes this file at every start; edits are lost. -->
<clickhouse>
  <listen_host>{{.Host}}</listen_host>
  <http_port>{{.Port}}</http_port>
  <users_config>{{html .Dir}}/users.xml</users_config>
  <tmp_path>{{html .Dir}}/tmp/</tmp_path>
  <timezone>UTC</timezone>

  <!-- Questions can hold personal values, so there is no logger, no system log table and no crash report. -->
  <send_crash_reports><enabled>false</enabled></send_crash_reports>

  <access_control_improvements>
    <users_without_row_policies_can_read_rows>true</users_without_row_policies_can_read_rows>
    <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
    <select_from_information_schema_requires_grant>true</select_from_information_schema_requires_grant>
    <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
  </access_control_improvements>

  <backups><allowed_path>{{html .Dir}}/backups/</allowed_path></backups>

  <storage_configuration>
    {{- with .Gateway}}
    <disks>
      <!-- The endpoint is Peerlens itself, which has the bucket's key. -->
      <{{$.Cold}}>
        <type>s3</type>
        <endpoint>{{.URL}}</endpoint>
        <region>us-east-1</region>
        <access_key_id>{{.KeyID}}</access_key_id>
        <secret_access_key>unused</secret_access_key>
        <use_environment_credentials>false</use_environment_credentials>
        <metadata_path>{{html $.Dir}}/{{$.ColdFolder}}/</metadata_path>
        <skip_access_check>true</skip_access_check>
        <support_batch_delete>false</support_batch_delete>
        <s3_allow_native_copy>false</s3_allow_native_copy>
        <!-- A read fails soon, where the default is 500 tries. -->
        <s3_retry_attempts>2</s3_retry_attempts>
        <s3_max_single_read_retries>2</s3_max_single_read_retries>
        <s3_use_adaptive_timeouts>false</s3_use_adaptive_timeouts>
        <s3_request_timeout_ms>20000</s3_request_timeout_ms>
      </{{$.Cold}}>
    </disks>
    {{- end}}
    <policies>
      <{{.Cold}}>
        <!-- Only Peerlens moves parts. -->
        <move_factor>0</move_factor>
        <volumes>
          <default><disk>default</disk></default>
          {{- if .Gateway}}
          <!-- While the bucket is down, merges that fail would crowd out the others. -->
          <{{.Cold}}><disk>{{.Cold}}</disk><prefer_not_to_merge>true</prefer_not_to_merge></{{.Cold}}>
          {{- end}}
        </volumes>
      </{{.Cold}}>
    </policies>
  </storage_configuration>

  <!-- The engine shares a machine, perhaps a small one. -->
  <mark_cache_size>268435456</mark_cache_size>
  <index_mark_cache_size>67108864</index_mark_cache_size>
  <uncompressed_cache_size>0</uncompressed_cache_size>
  <background_pool_size>16</background_pool_size>
  <background_schedule_pool_size>16</background_schedule_pool_size>
  <max_thread_pool_free_size>64</max_thread_pool_free_size>

  <!-- Expired and erased rows can be dropped whatever their size, and leave the disk within seconds. -->
  <max_table_size_to_drop>0</max_table_size_to_drop>
  <max_partition_size_to_drop>0</max_partition_size_to_drop>
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
  <merge_tree>
    <old_parts_lifetime>5</old_parts_lifetime>
    <cleanup_delay_period>5</cleanup_delay_period>
    <max_cleanup_delay_period>10</max_cleanup_delay_period>
    <cleanup_delay_period_random_add>1</cleanup_delay_period_random_add>
    <!-- Peerlens notices the parts that are set aside as broken, so their size need not stop a start. -->
    <max_suspicious_broken_parts>1000000</max_suspicious_broken_parts>
    <max_suspicious_broken_parts_bytes>1125899906842624</max_suspicious_broken_parts_bytes>
    <!-- On a bad checksum the engine tries each bit of the block in turn, which takes minutes for the default of 1 MB. -->
    <max_compress_block_size>65536</max_compress_block_size>
    {{- if .Gateway}}
    <!-- A change that an outage of the bucket has stopped goes on soon after it. -->
    <max_postpone_time_for_failed_mutations_ms>5000</max_postpone_time_for_failed_mutations_ms>
    {{- end}}
  </merge_tree>
</clickhouse>
